package smgate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	smgate "smgate/sdk/go"
	"smgate/sdk/go/smgatev1"
)

func Example() {
	ctx := context.Background()
	alice, err := smgate.Enrol(ctx, "alice", os.Args[1]) // Later, smgate.Load("alice").
	if err != nil {
		log.Fatal(err)
	}
	defer alice.Close()
	if _, err := alice.Send(ctx, smgate.Outgoing{To: "bob", Body: []byte("你好")}); err != nil {
		log.Fatal(err)
	}
	log.Print(alice.Receive(ctx, smgate.Handlers{OnMessage: func(m smgate.Message) error {
		_, err := fmt.Printf("%s: %s\n", m.From.User, m.Body)
		return err
	}}))
}

func ExamplePeerChange() {
	var alice *smgate.Device
	var personAgrees func(details []string) bool

	_, err := alice.Send(context.Background(), smgate.Outgoing{To: "bob"})
	var change *smgate.PeerChange
	if errors.As(err, &change) && personAgrees(change.Details) {
		err = alice.Accept(change) // And send again.
	}
	log.Print(err)
}

func ExampleBackend_Receive() {
	backend, err := smgate.LoadBackend("backend.json")
	if err != nil {
		log.Fatal(err)
	}
	defer backend.Close()
	log.Print(backend.Receive(context.Background(), smgate.Subscription{Feed: "workers"}, func(d *smgatev1.Delivery) error {
		if opened := d.GetOpened(); opened != nil {
			fmt.Printf("for %s: %s\n", d.Mailbox.User, opened.Plaintext)
		}
		return nil
	}))
}
