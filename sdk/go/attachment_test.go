package smgate

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"smgate/sdk/go/internal/chunk"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// twoCalls is the size of a file that takes two calls to move.
const twoCalls = (chunksPerCall+2)*chunk.PieceSize + 7

func (w *world) prepare(content []byte) *Upload {
	return must(PrepareUpload(w.ctx, "报告.bin", bytes.NewReader(content), int64(len(content))))
}

func (w *world) expectDownload(d *Device, a *pb.Attachment, dir string, content []byte) {
	w.Helper()
	check(d.Download(w.ctx, a, filepath.Join(dir, "file")))
	w.equal(bytes.Equal(must(os.ReadFile(filepath.Join(dir, "file"))), content), true)
	w.equal(len(must(os.ReadDir(dir))), 1)
}

// counted counts the calls whose response is a Response, and ends the context at the one numbered last.
func counted[Response any](w *world, d *Device, last int) (context.Context, *int) {
	ctx, cancel := context.WithCancel(w.ctx)
	w.Cleanup(cancel)
	calls := 0
	install(d.conn, func(response any) error {
		if _, ok := response.(*Response); ok {
			if calls++; calls == last {
				cancel()
			}
		}
		return nil
	})
	return ctx, &calls
}

func TestAttachmentsReachOnlyTheirMessagesReaders(t *testing.T) {
	w := newWorld(t)
	alice, bob, carol := w.enrol("alice"), w.enrol("bob"), w.enrol("carol")
	contents := [][]byte{nil, sm.Random(chunk.PieceSize), sm.Random(chunk.PieceSize + 1)}
	message := Outgoing{To: "bob", Body: []byte("three files")}
	for _, content := range contents {
		check(os.WriteFile(w.path("报告.bin"), content, 0o600))
		message.Attachments = append(message.Attachments, must(alice.UploadFile(w.ctx, w.path("报告.bin"))))
	}
	must(alice.Send(w.ctx, message))
	got := w.expectMail(bob, "alice: three files").messages[0].Attachments
	for i, content := range contents {
		w.equal(got[i].Name, "报告.bin")
		w.expectDownload(bob, got[i], w.TempDir(), content)
	}
	dir := w.TempDir()
	w.fails(carol.Download(w.ctx, got[1], filepath.Join(dir, "file")), Reason("UNKNOWN_ATTACHMENT"))
	w.equal(len(must(os.ReadDir(dir))), 0)
	w.fails(errorOf(alice.UploadFile(w.ctx, w.path("missing"))), os.ErrNotExist)
	w.fails(errorOf(alice.UploadFile(w.ctx, w.dir)), ErrFileError)
}

func TestTransfersResumeWhereTheyStopped(t *testing.T) {
	w := newWorld(t)
	alice, content := w.enrol("alice"), sm.Random(twoCalls)
	upload := w.prepare(content)
	ctx, puts := counted[pb.PutChunksResponse](w, alice, 1)
	w.fails(alice.Upload(ctx, upload), context.Canceled)
	w.kill()
	w.start()
	check(alice.Upload(w.ctx, must(ResumeUpload(w.ctx, upload.Attachment, bytes.NewReader(content)))))
	w.equal(*puts, 2)

	for damage, wantGets := range map[bool]int{false: 2, true: 4} {
		dir := w.TempDir()
		ctx, gets := counted[pb.GetChunksResponse](w, alice, 1)
		w.fails(alice.Download(ctx, upload.Attachment, filepath.Join(dir, "file")), context.Canceled)
		w.fails(errorOf(os.Stat(filepath.Join(dir, "file"))), os.ErrNotExist)
		if damage {
			check(os.WriteFile(must(filepath.Glob(filepath.Join(dir, "*.part")))[0], make([]byte, twoCalls+9), 0o600))
		}
		w.expectDownload(alice, upload.Attachment, dir, content)
		w.equal(*gets, wantGets)
	}
}

func TestAFileThatChangedIsNeverSentUnderTheSameKey(t *testing.T) {
	w := newWorld(t)
	alice, content := w.enrol("alice"), sm.Random(chunk.PieceSize+9)
	upload := w.prepare(content)
	_, puts := counted[pb.PutChunksResponse](w, alice, 0)
	w.fails(errorOf(ResumeUpload(w.ctx, upload.Attachment, bytes.NewReader(content[:9]))), ErrFileChanged)
	content[chunk.PieceSize] ^= 1
	w.fails(alice.Upload(w.ctx, upload), ErrFileChanged)
	w.fails(errorOf(ResumeUpload(w.ctx, upload.Attachment, bytes.NewReader(content))), ErrFileChanged)
	w.equal(*puts, 0)
}

func TestATamperedAttachmentLeavesNoFile(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	upload := w.prepare(sm.Random(2*chunk.PieceSize + 9))
	check(alice.Upload(w.ctx, upload))
	for _, change := range []func(*pb.GetChunksResponse){
		func(r *pb.GetChunksResponse) { r.Chunks[1].Ciphertext[0] ^= 1 },
		func(r *pb.GetChunksResponse) { r.Chunks[0], r.Chunks[1] = r.Chunks[1], r.Chunks[0] },
		func(r *pb.GetChunksResponse) { r.Chunks = r.Chunks[:len(r.Chunks)-1] },
		func(r *pb.GetChunksResponse) { r.Chunks = append(r.Chunks, r.Chunks[2]) },
		// Every reader knows the key, and so can make a chunk that only the whole digest catches.
		func(r *pb.GetChunksResponse) { r.Chunks[2] = upload.cipher.Seal(2, make([]byte, 9)) },
	} {
		reader, dir := w.reload(alice), w.TempDir()
		install(reader.conn, func(response any) error { change(response.(*pb.GetChunksResponse)); return nil })
		w.fails(reader.Download(w.ctx, upload.Attachment, filepath.Join(dir, "file")), ErrBadChunk)
		w.equal(len(must(os.ReadDir(dir))), 0)
	}
}

// It is not parallel, so the heap is its own.
func TestALargeAttachmentMovesInLittleMemory(t *testing.T) {
	const size, bound = 128 << 20, 64 << 20
	w := startWorld(t)
	alice := w.enrol("alice")
	check(os.WriteFile(w.path("large"), nil, 0o600))
	check(os.Truncate(w.path("large"), size))
	var peak uint64
	install(alice.conn, func(any) error {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		peak = max(peak, memory.HeapInuse)
		return nil
	})
	runtime.GC()
	check(alice.Download(w.ctx, must(alice.UploadFile(w.ctx, w.path("large"))), w.path("copy")))
	w.equal(must(os.Stat(w.path("copy"))).Size(), int64(size))
	if t.Logf("the heap reached %d MiB", peak>>20); peak > bound {
		t.Error("that is too much")
	}
}

func TestDownloadsToOnePathTakeTurns(t *testing.T) {
	w := newWorld(t)
	alice, content, dir := w.enrol("alice"), sm.Random(twoCalls), w.TempDir()
	upload, path := w.prepare(content), filepath.Join(dir, "file")
	check(alice.Upload(w.ctx, upload))
	other, done := w.reload(alice), make(chan error, 2)
	install(alice.conn, func(any) error {
		ctx, cancel := context.WithTimeout(w.ctx, 300*time.Millisecond)
		defer cancel()
		w.fails(other.Download(ctx, upload.Attachment, path), context.DeadlineExceeded)
		go func() { done <- other.Download(w.ctx, upload.Attachment, path) }()
		return nil
	})
	check(alice.Download(w.ctx, upload.Attachment, path))
	for range cap(done) {
		w.equal(bytes.Equal(must(os.ReadFile(path)), content), true)
		check(<-done)
	}
	w.expectDownload(other, upload.Attachment, dir, content)
}
