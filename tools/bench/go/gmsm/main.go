// Command gmsm times github.com/emmansun/gmsm on one thread. It takes a pattern for the cases to
// run, and prints the part of Google Benchmark's JSON that the report reads.
package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"log"
	"os"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/emmansun/gmsm/sm2"
)

const (
	// As in runner.py: the best of shorter windows would read higher.
	minTime = 10 * time.Millisecond
	// As in smgate-bench.
	plaintextSize = 64
	messageSize   = 32
	longSize      = 16 << 20
)

type result struct {
	Name           string  `json:"name"`
	ItemsPerSecond float64 `json:"items_per_second"`
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	must(rand.Read(data))
	return data
}

// Each of these sets a case up, and returns the work to time.

func generateKey() func() {
	return func() { must(sm2.GenerateKey(rand.Reader)) }
}

func encrypt(size int) func() {
	key, plaintext := must(sm2.GenerateKey(rand.Reader)), randomBytes(size)
	return func() { must(sm2.Encrypt(rand.Reader, &key.PublicKey, plaintext, nil)) }
}

func decrypt(size int) func() {
	key, plaintext := must(sm2.GenerateKey(rand.Reader)), randomBytes(size)
	ciphertext := must(sm2.Encrypt(rand.Reader, &key.PublicKey, plaintext, nil))
	if !bytes.Equal(must(sm2.Decrypt(key, ciphertext)), plaintext) {
		log.Fatal("a message did not survive the round trip")
	}
	return func() { must(sm2.Decrypt(key, ciphertext)) }
}

// One key signs throughout, which lets gmsm keep its inverse.
func sign() func() {
	key, message := must(sm2.GenerateKey(rand.Reader)), randomBytes(messageSize)
	return func() { must(key.SignWithSM2(rand.Reader, nil, message)) }
}

func verify() func() {
	key, message := must(sm2.GenerateKey(rand.Reader)), randomBytes(messageSize)
	signature := must(key.SignWithSM2(rand.Reader, nil, message))
	return func() {
		if !sm2.VerifyASN1WithSM2(&key.PublicKey, nil, message, signature) {
			log.Fatal("a good signature was refused")
		}
	}
}

var cases = map[string]func() func(){
	"peer/gmsm/sm2/keygen/single":        generateKey,
	"peer/gmsm/sm2/encrypt/single":       func() func() { return encrypt(plaintextSize) },
	"peer/gmsm/sm2/decrypt/single":       func() func() { return decrypt(plaintextSize) },
	"peer/gmsm/sm2/sign/single":          sign,
	"peer/gmsm/sm2/verify/single":        verify,
	"peer/gmsm/parasm2/encrypt/16777216": func() func() { return encrypt(longSize) },
	"peer/gmsm/parasm2/decrypt/16777216": func() func() { return decrypt(longSize) },
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// The first call builds gmsm's tables and grows the heap, so it is not timed.
func itemsPerSecond(work func()) float64 {
	work()
	for count := 1; ; count *= 2 {
		runtime.GC()
		start := cpuTime()
		for range count {
			work()
		}
		if spent := cpuTime() - start; spent >= minTime {
			return float64(count) / spent.Seconds()
		}
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gmsm PATTERN")
	}
	runtime.GOMAXPROCS(1)
	pattern := must(regexp.Compile(os.Args[1]))
	results := []result{}
	for name, setUp := range cases {
		if pattern.MatchString(name) {
			results = append(results, result{name, itemsPerSecond(setUp())})
		}
	}
	must(0, json.NewEncoder(os.Stdout).Encode(map[string]any{"benchmarks": results}))
}
