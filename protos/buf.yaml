version: v2
lint:
  use: [STANDARD, COMMENTS]
  # Every long call answers with google.longrunning.Operation (AIP-151).
  except: [RPC_RESPONSE_STANDARD_NAME, RPC_REQUEST_RESPONSE_UNIQUE]
