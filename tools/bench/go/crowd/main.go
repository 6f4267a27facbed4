// Command crowd enrols many devices with the Go SDK, each with a connection and a subscription of its
// own. For every line on its input it sends each a message, and prints a line once all have theirs.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	smgate "smgate/sdk/go"
	pb "smgate/sdk/go/smgatev1"
)

const (
	patience  = 5 * time.Minute
	enrolling = 16 // At once.
)

var bot = &pb.Address{User: "bot", Device: "bot"}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func addUser(ctx context.Context, backend *smgate.Backend, user *pb.UserSpec) {
	response := must(backend.Directory.PutUsers(ctx, &pb.PutUsersRequest{Users: []*pb.UserSpec{user}}))
	must(0, smgate.ItemError(response.Results[0].GetError()))
}

// join enrols a device, which from then on reports each message that it gets.
func join(ctx context.Context, backend *smgate.Backend, folder, user string, served chan<- struct{}) {
	addUser(ctx, backend, &pb.UserSpec{Id: user})
	invited := must(backend.Directory.CreateInvitation(ctx, &pb.CreateInvitationRequest{Device: &pb.Address{User: user, Device: "phone"}}))
	invitation := must(smgate.InvitationText(invited.Invitation))
	device := must(smgate.Enrol(ctx, filepath.Join(folder, user), invitation, smgate.WithPatience(patience)))
	go func() {
		log.Fatal(device.Receive(ctx, smgate.Handlers{OnMessage: func(smgate.Message) error {
			served <- struct{}{}
			return nil
		}}))
	}()
}

func greet(ctx context.Context, backend *smgate.Backend, round, size int) {
	drafts := make([]*pb.Submission, size)
	for i := range drafts {
		drafts[i] = &pb.Submission{Content: &pb.Submission_Draft{Draft: &pb.Draft{
			Sender:    bot,
			Addressee: &pb.Draft_User{User: strconv.Itoa(i)},
			MessageId: fmt.Appendf(nil, "%08d%08d", round, i),
			Plaintext: []byte("Good morning"),
		}}}
	}
	for _, result := range backend.Submit(ctx, drafts...) {
		must(0, result.Err)
	}
}

func main() {
	credential := flag.String("backend", "", "the credential of a tenant that allows gateway custody")
	folder := flag.String("folder", "", "where the devices keep their keys")
	size := flag.Int("devices", 0, "how many")
	flag.Parse()

	ctx := context.Background()
	backend := must(smgate.LoadBackend(*credential, smgate.WithPatience(patience)))
	addUser(ctx, backend, &pb.UserSpec{Id: bot.User, Devices: []*pb.DeviceSpec{{Name: bot.Device, Custody: pb.Custody_CUSTODY_GATEWAY}}})
	served := make(chan struct{}, *size)
	var joining sync.WaitGroup
	for first := range enrolling {
		joining.Go(func() {
			for i := first; i < *size; i += enrolling {
				join(ctx, backend, *folder, strconv.Itoa(i), served)
			}
		})
	}
	joining.Wait()

	for round, input := 0, bufio.NewScanner(os.Stdin); input.Scan(); round++ {
		overdue := time.AfterFunc(patience, func() { log.Fatal("some devices were never served") })
		greet(ctx, backend, round, *size)
		for range *size {
			<-served
		}
		overdue.Stop()
		fmt.Println("served")
	}
}
