// Peer is the Go SDK's side of the tests in tests/interop, whose README gives its commands.
package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	smgate "smgate/sdk/go"
)

var errUsage = errors.New("usage: peer enrol|send|rotate|recv DIR [ARGUMENT...]")

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) < 2 {
		return errUsage
	}
	command, dir, args := args[0], args[1], args[2:]
	if command == "enrol" && len(args) == 1 {
		device, err := smgate.Enrol(ctx, dir, args[0])
		if err != nil {
			return err
		}
		return device.Close()
	}
	var options []smgate.Option
	if command == "recv" && len(args) == 2 && args[1] == "archive" {
		options, args = append(options, smgate.AsArchive()), args[:1]
	}
	device, err := smgate.Load(dir, options...)
	if err != nil {
		return err
	}
	defer device.Close()
	switch {
	case command == "send" && len(args) >= 3:
		return send(ctx, device, args[0], args[1], args[2], args[3:])
	case command == "rotate" && len(args) == 0:
		return device.Rotate(ctx)
	case command == "recv" && len(args) == 1:
		return receive(ctx, device, args[0])
	}
	return errUsage
}

func send(ctx context.Context, device *smgate.Device, to, id, bodyHex string, extras []string) error {
	body, err := hex.DecodeString(bodyHex)
	if err != nil {
		return err
	}
	message := smgate.Outgoing{ID: smgate.NamedID(id), Body: body, WantReceipt: true}
	switch kind, name, _ := strings.Cut(to, ":"); kind {
	case "user":
		message.To = name
	case "group":
		message.Group = name
	}
	for _, extra := range extras {
		switch name, value, _ := strings.Cut(extra, "="); name {
		case "direct":
			message.DirectToDevice = value
		case "attach":
			attachment, err := device.UploadFile(ctx, value)
			if err != nil {
				return err
			}
			message.Attachments = append(message.Attachments, attachment)
		default:
			return errUsage
		}
	}
	_, err = device.Send(ctx, message)
	return err
}

func receive(ctx context.Context, device *smgate.Device, outDir string) error {
	type line map[string]any
	emit := json.NewEncoder(os.Stdout).Encode
	if err := os.MkdirAll(outDir, 0o700); err != nil {
		return err
	}
	return device.ReceiveWaiting(ctx, smgate.Handlers{
		OnMessage: func(m smgate.Message) error {
			paths := make([]string, len(m.Attachments))
			for i, attachment := range m.Attachments {
				paths[i] = filepath.Join(outDir, hex.EncodeToString(attachment.Id))
				if err := device.Download(ctx, attachment, paths[i]); err != nil {
					return err
				}
			}
			return emit(line{"from": m.From.String(), "group": m.Group, "id": m.ID.String(), "body": hex.EncodeToString(m.Body), "attachments": paths})
		},
		OnReceipt: func(r smgate.Receipt) error { return emit(line{"receipt": r.ID.String(), "from": r.From.String()}) },
		OnNotice:  func(n smgate.Notice) error { return emit(line{"notice": n.ID.String()}) },
		OnUnreadable: func(u smgate.Unreadable) error {
			var e *smgate.Error
			if !errors.As(u.Err, &e) {
				return u.Err
			}
			return emit(line{"unreadable": e.Reason})
		},
	})
}
