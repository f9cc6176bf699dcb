// Package keyagent is an ssh-agent that runs outside a jail, so that git over SSH
// works while the private keys are hidden. A command inside can list keys and ask
// for signatures. It cannot read a key, or add, remove or lock one.
package keyagent

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Serve answers on the listener until that is closed. It signs with the keys of
// the user's own agent at upstreamSocket, and with the unencrypted keys in
// keyFolder. Either may be empty, and neither is touched until a client asks.
func Serve(listener net.Listener, keyFolder, upstreamSocket string) {
	keys := sync.OnceValue(func() []key { return load(keyFolder) })
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			s := &session{keys: keys}
			// An agent that has gone away must not take the key files with it.
			if conn, err := net.Dial("unix", upstreamSocket); err == nil {
				defer conn.Close()
				s.upstream = agent.NewClient(conn)
			}
			_ = agent.ServeAgent(s, listAndSign(client)) // It ends with the client's hanging up.
		}()
	}
}

// session serves one client. The agent it embeds is nil: [listAndSign] lets no
// request through to the methods that session does not define.
type session struct {
	agent.ExtendedAgent
	keys     func() []key
	upstream agent.ExtendedAgent // nil if the user has none
}

// List puts the user's own agent first, as ssh would without the jail.
func (s *session) List() ([]*agent.Key, error) {
	var list []*agent.Key
	if s.upstream != nil {
		list, _ = s.upstream.List()
	}
	for _, k := range s.keys() {
		blob := k.PublicKey().Marshal()
		if !slices.ContainsFunc(list, func(held *agent.Key) bool { return bytes.Equal(held.Blob, blob) }) {
			list = append(list, &agent.Key{Format: k.PublicKey().Type(), Blob: blob, Comment: k.name})
		}
	}
	return list, nil
}

func (s *session) SignWithFlags(public ssh.PublicKey, data []byte, flags agent.SignatureFlags) (*ssh.Signature, error) {
	for _, k := range s.keys() {
		if !bytes.Equal(k.PublicKey().Marshal(), public.Marshal()) {
			continue
		}
		algorithm := "" // the key's own
		switch flags {
		case agent.SignatureFlagRsaSha256:
			algorithm = ssh.KeyAlgoRSASHA256
		case agent.SignatureFlagRsaSha512:
			algorithm = ssh.KeyAlgoRSASHA512
		}
		return k.SignWithAlgorithm(rand.Reader, data, algorithm)
	}
	if s.upstream == nil {
		return nil, errors.New("no such key")
	}
	return s.upstream.SignWithFlags(public, data, flags)
}

// Extension passes on ssh's word of which server it is talking to. The user's
// agent needs that for keys added with "ssh-add -h", and it can only restrict.
func (s *session) Extension(name string, contents []byte) ([]byte, error) {
	if name != "session-bind@openssh.com" || s.upstream == nil {
		return nil, agent.ErrExtensionUnsupported
	}
	return s.upstream.Extension(name, contents)
}
