# Images and manifests for a cluster; see docs/cluster.md.

TAG ?= $(shell sed -n 's/^appVersion: "\(.*\)"/\1/p' deploy/helm/pitviper/Chart.yaml)

.PHONY: images manifests

# BUILDER, BASE, BUILD_ARGS and PUSH reach the script through the environment.
images:
	@scripts/images.sh "$(REGISTRY)" "$(TAG)" $(IMAGES)

manifests: .tools/kubernetes/.done
	deploy/k8s/render.sh .tools/kubernetes/bin/helm > deploy/k8s/pitviper.yaml.partial
	mv deploy/k8s/pitviper.yaml.partial deploy/k8s/pitviper.yaml
