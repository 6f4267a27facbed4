// Command jetstream does to a NATS server what `smgate load` does to a gateway, as nearly as a broker
// allows: it publishes messages with ids to work queues on files, and takes and acknowledges each.
// It prints the seconds that this took.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	messageSize = 1024
	mailboxes   = 1000
	inFlight    = 1024 // For each publisher.
	window      = 4096 // Of unacknowledged deliveries, as the gateway's.
	patience    = 5 * time.Minute
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func connect(url string) jetstream.JetStream {
	return must(jetstream.New(must(nats.Connect(url)), jetstream.WithPublishAsyncMaxPending(inFlight),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { log.Fatal(err) })))
}

func publish(js jetstream.JetStream, name string, subjects, count int) {
	body := make([]byte, messageSize)
	must(rand.Read(body))
	for i := range count {
		must(js.PublishAsync(name+"."+strconv.Itoa(i%subjects), body,
			jetstream.WithMsgID(strconv.Itoa(i)), jetstream.WithStallWait(patience)))
	}
	<-js.PublishAsyncComplete()
}

// consume returns once the server has confirmed the last acknowledgement.
func consume(ctx context.Context, consumer jetstream.Consumer, count int) {
	messages := must(consumer.Messages(jetstream.PullMaxMessages(window)))
	defer messages.Stop()
	for range count - 1 {
		must(0, must(messages.Next()).Ack())
	}
	must(0, must(messages.Next()).DoubleAck(ctx))
}

// prepare makes a stream, with a connection each way, and returns the work to time.
func prepare(ctx context.Context, url, name string, subjects, count int) func() {
	publisher := connect(url)
	stream := must(connect(url).CreateStream(ctx, jetstream.StreamConfig{
		Name: name, Subjects: []string{name + ".*"}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage,
	}))
	consumer := must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "reader", AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: window,
	}))
	return func() {
		go publish(publisher, name, subjects, count)
		consume(ctx, consumer, count)
	}
}

func main() {
	url := flag.String("server", "", "the server's address")
	count := flag.Int("messages", 0, "how many to send")
	streams := flag.Int("streams", 1, "how many streams share them")
	flag.Parse()
	if *url == "" || *streams < 1 || *count < *streams || *count%*streams != 0 {
		log.Fatal("usage: jetstream -server HOST:PORT -messages N [-streams a divisor of N]")
	}
	time.AfterFunc(patience, func() { log.Fatal("the messages did not all arrive") })

	var work []func()
	for i := range *streams {
		work = append(work, prepare(context.Background(), *url, "mail"+strconv.Itoa(i), mailboxes / *streams, *count / *streams))
	}
	start := time.Now()
	var running sync.WaitGroup
	for _, one := range work {
		running.Go(one)
	}
	running.Wait()
	fmt.Println(time.Since(start).Seconds())
}
