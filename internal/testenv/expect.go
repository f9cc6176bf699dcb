package testenv

import (
	"regexp"
	"testing"
	"time"
)

// Find ends the test unless the text matches the pattern, and returns the pattern's last group.
func Find(t testing.TB, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in:\n%.8000s", pattern, text)
	}
	return match[len(match)-1]
}

// Eventually waits until something holds, and ends the test after a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(30 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("it never happened that ", what)
		}
	}
}
