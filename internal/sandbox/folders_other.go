//go:build !linux

package sandbox

import "time"

// passThrough is the flag that opens a folder, where there is no O_PATH.
const passThrough = 0

// stamper gives no stamps here, so every launch lists every folder.
type stamper struct{}

func newStamper(string, time.Time) *stamper { return nil }
func (*stamper) of(string) stamp            { return stamp{} }
func (*stamper) close()                     {}
