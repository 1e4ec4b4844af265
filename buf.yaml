version: v2
modules:
  - path: protos
lint:
  use: [STANDARD, COMMENTS]
  except:
    # Each member of a oneof has its comment, and the message's comment gives their order.
    - COMMENT_ONEOF
  # The public API returns the resource itself (User, Decision, ApiKey), as Google's AIP-131 to 134 do.
  ignore_only:
    RPC_RESPONSE_STANDARD_NAME: [protos/voxgate/v1]
    RPC_REQUEST_RESPONSE_UNIQUE: [protos/voxgate/v1]
