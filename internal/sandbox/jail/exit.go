package jail

import "sync/atomic"

// fatalSignal is the signal that ended the latest command, or 0.
var fatalSignal atomic.Int32

// Reraise ends this process by the signal that ended the command, if status
// came from one, and otherwise returns. Call it last, once all is recorded: a
// shell abandons a script on Ctrl-C only if its child died of the signal.
func Reraise(status int) {
	if n := int(fatalSignal.Load()); n != 0 && status == 128+n {
		dieOf(n)
	}
}
