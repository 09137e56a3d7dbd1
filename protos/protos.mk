.PHONY: protos protos-python

# Bring specs.proto in step with the specs, write the Python code, and check all with buf.
protos: $(VENV)/.dev .tools/grpc/.done
	$(BIN)/python -m protos.generate specs python lint

protos-python:
	$(BIN)/python -m protos.generate python
