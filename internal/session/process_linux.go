package session

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Find returns the running process with the given number.
func Find(id int) (Process, error) {
	path := "/proc/" + strconv.Itoa(id) + "/stat"
	text, err := readSmall(path)
	if err != nil {
		return Process{}, err
	}
	// The name stands in parentheses, and may hold some itself.
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	const parent, start = 1, 19
	fields := strings.Fields(text[end+1:])
	if open < 0 || end < open || len(fields) <= start {
		return Process{}, fmt.Errorf("%s does not describe a process", path)
	}
	p := Process{ID: id, name: text[open+1 : end], start: fields[start]}
	p.parent, err = strconv.Atoi(fields[parent])
	return p, err
}

// Launch returns the arguments and the environment that the process was started
// with, before any project's settings were read.
func (p Process) Launch() (args, env []string) {
	list := func(name string) []string {
		data, _ := os.ReadFile("/proc/" + strconv.Itoa(p.ID) + "/" + name) // callers refuse what is missing
		return strings.Split(string(data), "\x00")
	}
	return list("cmdline"), list("environ")
}
