package smgate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/grpc/codes"

	"smgate/sdk/go/internal/chunk"
	"smgate/sdk/go/internal/folder"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// Download fetches an attachment, and puts it at path, in place of any file there, once all of it
// has been checked. Until then it is beside that, in a file that ends in .part, from which another
// call goes on. Calls for the same attachment and path take turns. Never make a path of an
// attachment's name unchecked: its sender chose it.
func (d *Device) Download(ctx context.Context, attachment *pb.Attachment, path string) error {
	if err := d.needGateway(); err != nil {
		return err
	}
	return d.conn.download(ctx, d.address, attachment, path)
}

func (c *conn) download(ctx context.Context, reader Address, a *pb.Attachment, path string) error {
	if !chunk.WellFormed(a) {
		return malformedAttachment()
	}
	// The name has no part of the path's, which may be as long as a name can be.
	name := fmt.Sprintf("smgate-%x.part", sm.Hash("download", a.Id, []byte(filepath.Base(path)))[:16])
	partPath := filepath.Join(filepath.Dir(path), name)
	release, err := folder.Claim(ctx, partPath+".lock")
	if err != nil {
		return cmp.Or(ctx.Err(), fileError(err))
	}
	defer release()
	part, err := os.OpenFile(partPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fileError(err)
	}
	defer part.Close()
	info, err := part.Stat()
	if err != nil {
		return fileError(err)
	}
	t := transfer{c, reader, a, chunk.NewCipher(a), part}
	whole := uint32(min(info.Size()/chunk.PieceSize, int64(t.cipher.Count()-1)))
	err = t.fetchFrom(ctx, whole)
	if errors.Is(err, ErrBadChunk) && whole > 0 {
		err = t.fetchFrom(ctx, 0) // A crash may have damaged what was there.
	}
	if err == nil {
		return fileError(folder.Commit(part, path))
	}
	if info, statErr := part.Stat(); errors.Is(err, ErrBadChunk) || (statErr == nil && info.Size() == 0) {
		part.Close()
		os.Remove(part.Name())
	}
	return err
}

type transfer struct {
	conn       *conn
	reader     Address
	attachment *pb.Attachment
	cipher     *chunk.Cipher
	part       *os.File
}

// fetchFrom completes the file, whose pieces before next are there, and checks the whole.
func (t transfer) fetchFrom(ctx context.Context, next uint32) error {
	if err := t.part.Truncate(int64(next) * chunk.PieceSize); err != nil {
		return fileError(err)
	}
	digests, err := chunkDigests(ctx, t.cipher, t.part, next)
	if err != nil {
		return err
	}
	service := pb.NewAttachmentServiceClient(t.conn)
	for next < t.cipher.Count() {
		request := &pb.GetChunksRequest{Reader: t.reader.proto(), Id: t.attachment.Id, FirstChunk: next, MaxChunks: chunksPerCall}
		response, err := call(ctx, t.conn, service.GetChunks, request)
		if err != nil {
			return err
		}
		if len(response.Chunks) == 0 {
			return badChunk("it is cut short")
		}
		for _, sealed := range response.Chunks {
			piece, ok := t.cipher.Open(next, sealed)
			if !ok {
				return badChunk(fmt.Sprintf("chunk %d is damaged or out of place", next))
			}
			if _, err := t.part.WriteAt(piece, int64(next)*chunk.PieceSize); err != nil {
				return fileError(err)
			}
			digests = append(digests, sealed.Digest...)
			next++
		}
	}
	if !bytes.Equal(t.cipher.Digest(digests), t.attachment.Digest) {
		return badChunk("its digest differs")
	}
	return nil
}

func badChunk(why string) error {
	return newError(codes.InvalidArgument, ErrBadChunk, "the attachment is not what its sender signed: %s; ask for it again", why)
}
