version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    - COMMENT_ENUM_VALUE
    - COMMENT_ONEOF
breaking:
  use:
    - FILE
