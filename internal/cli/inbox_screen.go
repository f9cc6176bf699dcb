package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/inert"
)

const (
	// The inbox uses the alternate screen, hides the cursor, and has pasted text marked.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?2004h"
	leaveScreen = "\x1b[?2004l\x1b[?25h\x1b[?1049l"
	pasteStart  = "\x1b[200~"
	pasteEnd    = "\x1b[201~"

	// listRows is the most requests that are listed at once.
	listRows = 5
	// minWidth and minHeight leave room for a few lines of the call.
	minWidth, minHeight = 40, listRows + 8
)

func (a *app) openInbox(ctx context.Context, d desk) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	fd := int(a.keyboard.Fd())
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return fmt.Errorf("cannot use this terminal: %w; 'verge approvals --json' lists the requests", err)
	}
	a.out.write([]byte(enterScreen))
	defer func() {
		a.out.write([]byte(leaveScreen))
		_ = term.Restore(fd, saved) // it fails only if the terminal has gone
	}()

	keys := make(chan string)
	go readKeys(a.in, keys)
	tick := time.NewTicker(followPause)
	defer tick.Stop()
	b := &inbox{desk: d}
	var shown []byte
	var pasting bool
	for seen := int64(-1); a.out.err == nil; {
		revision, err := d.AwaitChange(ctx, -1)
		if err == nil && (revision != seen || b.lapsed(time.Now())) {
			seen, err = revision, b.reload(ctx)
		}
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		width, height, _ := term.GetSize(int(a.out.w.(*os.File).Fd())) // no size is too small a size
		if frame := b.frame(width, height, a.out.colour); !bytes.Equal(frame, shown) {
			a.out.write(frame)
			shown = frame
		}
		select {
		case <-tick.C:
		case key, open := <-keys:
			switch {
			case key == pasteStart || key == pasteEnd:
				pasting = key == pasteStart
			case pasting && open && (b.then == nil || b.oneKey || key < " "):
				// Pasted text can fill in a field, but is never a command or a yes.
			case !open || !b.press(ctx, key):
				return nil
			}
		}
	}
	return nil
}

// readKeys sends each character or escape sequence, until the input ends.
func readKeys(in *bufio.Reader, keys chan<- string) {
	defer close(keys)
	for {
		r, _, err := in.ReadRune()
		if err != nil {
			return
		}
		key := string(r)
		// A sequence arrives in one piece, and ends at its first letter after the second byte.
		for r == '\x1b' && in.Buffered() > 0 {
			c, _ := in.ReadByte()
			if key += string(rune(c)); len(key) == 2 && c != '[' && c != 'O' || len(key) > 2 && c >= '@' {
				break
			}
		}
		keys <- strings.Replace(key, "\x1bO", "\x1b[", 1)
	}
}

// frame draws the whole screen: the list, the chosen call, and two lines for keys and questions.
func (b *inbox) frame(width, height int, colour bool) []byte {
	screen := bytes.NewBufferString("\x1b[H")
	out := &printer{w: screen, colour: colour}
	rows := 0
	next := func() { rows++; screen.WriteString("\r\n\x1b[K") }
	fit := func(text string) string { return ellipsize(inert.Text(text), width-2) }
	screen.WriteString("\x1b[K")
	if width < minWidth || height < minHeight {
		out.text("The window is too small. q quits.\x1b[J")
		return screen.Bytes()
	}

	out.text("%s", bold.of(fit(fmt.Sprintf("Verge approvals: %d waiting. You are %s.", len(b.pending), b.me.By))))
	first := max(0, b.position()-listRows+1)
	for _, approval := range b.pending[first:min(first+listRows, len(b.pending))] {
		next()
		row := fmt.Sprintf("%s  %3.0fm  %s", authority.Short(approval.ID), time.Until(approval.Expires).Minutes(), requestText(approval.Request))
		if approval.ID == b.chosen.ID {
			out.text("%s", cyan.of(fit("> "+row)))
		} else {
			out.text("%s", fit("  "+row))
		}
	}
	next()
	out.text("%s", dim.of(strings.Repeat("─", width-1)))

	lines := b.facts.wrapped(width - 1 - factIndent)
	b.page = height - rows - 3
	b.top = max(0, min(b.top, len(lines)-b.page))
	end := min(b.top+b.page, len(lines))
	b.seenEnd = b.seenEnd || end == len(lines)
	for _, line := range lines[b.top:end] {
		next()
		line.print(out)
	}
	if b.chosen.ID == "" {
		next()
		out.text("  New requests appear here.")
	}
	for rows < height-2 {
		next()
	}
	if b.notice != "" {
		out.text("%s", yellow.of(fit(b.notice)))
	} else if end < len(lines) {
		out.text("%s", yellow.of(count(len(lines)-end, "more line")+": press space"))
	}
	next()
	if b.then == nil {
		out.text("%s", dim.of(fit("a approve   r reject   j/k choose   space/b scroll   q quit")))
		return screen.Bytes()
	}
	// The end of a long answer is the part being typed.
	prompt := []rune(inert.Text(b.question + " " + b.typed + "_"))
	out.text("%s", bold.of(string(prompt[max(0, len(prompt)-width+1):])))
	return screen.Bytes()
}

// wrapped breaks values at a width. They are ASCII, so a byte is a column.
func (f facts) wrapped(width int) (lines facts) {
	for _, rest := range f {
		for len(rest.value) > width {
			lines = append(lines, fact{rest.name, rest.value[:width], rest.odd})
			rest.name, rest.value = "          +", rest.value[width:]
		}
		lines = append(lines, rest)
	}
	return lines
}
