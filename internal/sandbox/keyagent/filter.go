package keyagent

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// The numbers of the agent protocol's messages, and OpenSSH's limit on their size.
const (
	messageFailure   = 5
	messageList      = 11
	messageSign      = 13
	messageExtension = 27

	largestMessage = 256 << 10
)

// filter refuses requests before they are parsed, so that a command in the jail
// cannot have this process work through a private key of its making.
type filter struct {
	client  io.ReadWriter
	request bytes.Buffer
}

func listAndSign(client io.ReadWriter) io.ReadWriter { return &filter{client: client} }

func (f *filter) Write(reply []byte) (int, error) { return f.client.Write(reply) }

func (f *filter) Read(into []byte) (int, error) {
	for f.request.Len() == 0 {
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	return f.request.Read(into)
}

// next reads one request, and either keeps it or answers it with a failure.
func (f *filter) next() error {
	if _, err := io.CopyN(&f.request, f.client, 4); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(f.request.Bytes())
	if size == 0 || size > largestMessage {
		return errors.New("not an agent request")
	}
	if _, err := io.CopyN(&f.request, f.client, int64(size)); err != nil {
		return err
	}
	switch f.request.Bytes()[4] {
	case messageList, messageSign, messageExtension:
		return nil
	}
	f.request.Reset()
	_, err := f.client.Write([]byte{0, 0, 0, 1, messageFailure})
	return err
}
