// Package smgate is the Go client of an smgate gateway, which relays messages encrypted with SM2,
// SM3 and SM4.
//
// A [Device] is an app that holds its own keys. A [Backend] is a tenant's server: it keeps the
// directory, sends and receives for devices whose keys the gateway holds, and carries envelopes for
// the rest. Both are safe for concurrent use. The API's messages and stubs are in
// [smgate/sdk/go/smgatev1].
//
// A failure is an [*Error], whose [Reason] can be tested with [errors.Is]. An error from the
// caller's own context, handler or reader is passed on as it is.
package smgate
