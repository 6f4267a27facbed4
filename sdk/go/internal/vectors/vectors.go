// Package vectors reads the specification's examples, for tests.
package vectors

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"smgate/sdk/go/internal/sm"
)

// An Object is part of a file of vectors. Asking for what it lacks fails the test.
type Object struct {
	t      *testing.T
	fields map[string]any
}

// Read reads a file of docs/vectors.
func Read(t *testing.T, name string) Object {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(here, "../../../../../docs/vectors", name))
	o := Object{t: t}
	if err == nil {
		err = json.Unmarshal(text, &o.fields)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func field[T any](o Object, name string) T {
	value, ok := o.fields[name].(T)
	if !ok {
		o.t.Fatalf("the vector has no %T named %s", value, name)
	}
	return value
}

// Has reports whether the field is there.
func (o Object) Has(name string) bool { return o.fields[name] != nil }

// Text returns a field that is a string.
func (o Object) Text(name string) string { return field[string](o, name) }

// Number returns a field that is a whole number.
func (o Object) Number(name string) int64 { return int64(field[float64](o, name)) }

// Object returns a field that is an object.
func (o Object) Object(name string) Object { return Object{o.t, field[map[string]any](o, name)} }

// List returns a field that is a list of objects.
func (o Object) List(name string) (list []Object) {
	for _, item := range field[[]any](o, name) {
		list = append(list, Object{o.t, item.(map[string]any)})
	}
	return list
}

// Bytes returns a field that is in hex.
func (o Object) Bytes(name string) []byte {
	value, err := hex.DecodeString(o.Text(name))
	if err != nil {
		o.t.Fatal(err)
	}
	return value
}

// Key returns a field that is a private key.
func (o Object) Key(name string) *sm.PrivateKey {
	key := new(sm.PrivateKey)
	if err := key.UnmarshalText([]byte(o.Text(name))); err != nil {
		o.t.Fatal(err)
	}
	return key
}

// Expect fails the test unless the field is got, in hex.
func (o Object) Expect(name string, got []byte) {
	o.t.Helper()
	if want := o.Bytes(name); !bytes.Equal(got, want) {
		o.t.Errorf("%s is %x, want %x", name, got, want)
	}
}
