package smgate

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"smgate/sdk/go/internal/chunk"
	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// chunksPerCall is the most that the API allows: 3 MiB.
const chunksPerCall = 48

// An Upload is a file that has been read once, and is ready to be sent.
type Upload struct {
	// Attachment is for [Outgoing], once the upload is done. It holds the file's key. To survive a
	// restart, keep it as a secret and give it to [ResumeUpload].
	Attachment *pb.Attachment

	source  io.ReaderAt
	cipher  *chunk.Cipher
	digests []byte // of all the chunks, joined
}

// PrepareUpload draws an attachment's id and key, and reads the source to get its digest.
func PrepareUpload(ctx context.Context, name string, source io.ReaderAt, size int64) (*Upload, error) {
	if size < 0 || size > chunk.MaxFileSize || len(name) > chunk.MaxNameSize {
		return nil, newError(codes.InvalidArgument, ErrTooLarge, "an attachment holds up to 2 GiB, and its name up to 1,024 bytes")
	}
	if !utf8.ValidString(name) {
		return nil, newError(codes.InvalidArgument, "BAD_NAME", "an attachment's name must be UTF-8")
	}
	a := &pb.Attachment{Id: sm.Random(envelope.IDSize), Key: sm.Random(sm.KeySize), Size: uint64(size), Name: name}
	u, err := readUpload(ctx, a, source)
	if err != nil {
		return nil, err
	}
	a.Digest = u.cipher.Digest(u.digests)
	return u, nil
}

// ResumeUpload takes up an earlier [Upload]. It fails with [ErrFileChanged] unless the source is
// still the same, because one key must never encrypt two contents.
func ResumeUpload(ctx context.Context, attachment *pb.Attachment, source io.ReaderAt) (*Upload, error) {
	if !chunk.WellFormed(attachment) {
		return nil, malformedAttachment()
	}
	u, err := readUpload(ctx, attachment, source)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(attachment.Digest, u.cipher.Digest(u.digests)) {
		return nil, fileChanged()
	}
	return u, nil
}

// Upload sends the chunks that the gateway lacks. If it fails, call it again to go on from there.
func (d *Device) Upload(ctx context.Context, upload *Upload) error {
	if err := d.needGateway(); err != nil {
		return err
	}
	return d.conn.upload(ctx, d.address, upload)
}

// UploadFile prepares and uploads a file, under the last part of its path.
func (d *Device) UploadFile(ctx context.Context, path string) (*pb.Attachment, error) {
	if err := d.needGateway(); err != nil {
		return nil, err
	}
	return d.conn.uploadFile(ctx, d.address, path)
}

func (c *conn) uploadFile(ctx context.Context, uploader Address, path string) (*pb.Attachment, error) {
	// Before opening it, since opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileError(err)
	}
	if !info.Mode().IsRegular() {
		return nil, newError(codes.InvalidArgument, ErrFileError, "%s is not a regular file, and an attachment is read twice", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(err)
	}
	defer file.Close()
	u, err := PrepareUpload(ctx, strings.ToValidUTF8(filepath.Base(path), "_"), file, info.Size())
	if err == nil {
		err = c.upload(ctx, uploader, u)
	}
	if err != nil {
		return nil, err
	}
	return u.Attachment, nil
}

func (c *conn) upload(ctx context.Context, uploader Address, u *Upload) error {
	service, a := pb.NewAttachmentServiceClient(c), u.Attachment
	begun, err := call(ctx, c, service.BeginUpload, &pb.BeginUploadRequest{Uploader: uploader.proto(), Id: a.Id, Size: a.Size})
	if err != nil {
		return err
	}
	for next := begun.NextChunk; next < u.cipher.Count(); {
		request := &pb.PutChunksRequest{Uploader: uploader.proto(), Id: a.Id, FirstChunk: next}
		for end := min(next+chunksPerCall, u.cipher.Count()); next < end; next++ {
			sealed, err := sealPiece(u.cipher, u.source, next)
			if err != nil {
				return err
			}
			if !bytes.Equal(sealed.Digest, u.digests[next*sm.HashSize:][:sm.HashSize]) {
				return fileChanged()
			}
			request.Chunks = append(request.Chunks, sealed)
		}
		if _, err := call(ctx, c, service.PutChunks, request); err != nil {
			return err
		}
	}
	return nil
}

func readUpload(ctx context.Context, a *pb.Attachment, source io.ReaderAt) (u *Upload, err error) {
	u = &Upload{Attachment: a, source: source, cipher: chunk.NewCipher(a)}
	u.digests, err = chunkDigests(ctx, u.cipher, source, u.cipher.Count())
	return u, err
}

// chunkDigests encrypts the first count pieces, and keeps only their digests.
func chunkDigests(ctx context.Context, cipher *chunk.Cipher, source io.ReaderAt, count uint32) (digests []byte, err error) {
	for index := range count {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		sealed, err := sealPiece(cipher, source, index)
		if err != nil {
			return nil, err
		}
		digests = append(digests, sealed.Digest...)
	}
	return digests, nil
}

func sealPiece(cipher *chunk.Cipher, source io.ReaderAt, index uint32) (*pb.Chunk, error) {
	offset, size := cipher.Piece(index)
	piece := make([]byte, size)
	switch n, err := source.ReadAt(piece, offset); {
	case n == size:
		return cipher.Seal(index, piece), nil
	case err == io.EOF:
		return nil, fileChanged()
	default:
		return nil, fileError(err)
	}
}

func fileChanged() error {
	return newError(codes.FailedPrecondition, ErrFileChanged, "the file changed during its upload; start a new one")
}

func malformedAttachment() error {
	return newError(codes.InvalidArgument, ErrBadRequest, "a part of the attachment is missing or has the wrong size")
}
