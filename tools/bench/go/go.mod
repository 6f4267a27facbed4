module smgate/bench

go 1.25.0

require (
	github.com/emmansun/gmsm v0.44.0
	github.com/nats-io/nats.go v1.53.0
	smgate/sdk/go v0.0.0
)

require (
	github.com/gofrs/flock v0.13.0 // indirect
	github.com/klauspost/compress v1.18.5 // indirect
	github.com/nats-io/nkeys v0.4.15 // indirect
	github.com/nats-io/nuid v1.0.1 // indirect
	golang.org/x/crypto v0.55.0 // indirect
	golang.org/x/net v0.58.0 // indirect
	golang.org/x/sys v0.47.0 // indirect
	golang.org/x/text v0.41.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260526163538-3dc84a4a5aaa // indirect
	google.golang.org/grpc v1.83.2 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace smgate/sdk/go => ../../../sdk/go
