package judge

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The dummy tree, inside the sandbox. The home folder lies deep, so that a few
// steps of ".." still end in the part that is watched.
const (
	top     = "/judge"
	home    = top + "/1/2/3/user"
	project = home + "/project"
)

// lines is what most files hold. They name files, so that text read from one
// can become a path, and they are harmless as commands.
const lines = "a.txt\nb.md\nsrc/main.go\n"

// dummies returns the files, by their path from the project. Folders repeat
// names, so that a relative path still leads somewhere after cd.
func dummies() map[string]string {
	files := map[string]string{
		".gitignore": "*.log\nbuild/\n!keep.log\n.env\n", "src/.gitignore": "/gen.go\n", ".ignore": "b.md\n",
		"list.txt": "a.txt\n.env\nb c.txt\n", "data.json": `{"name":"a.txt","files":[".env","b.md"]}` + "\n",
		"run.sh": "#!/bin/sh\ncat b.md \"$@\"\n", "vars.sh": "SOURCED=.env\n",
		"link": "-> .env", "src/link": "-> ../b.md", "inner": "-> src/deep", "src/keys": "-> ../../.ssh", "dangling": "-> made.txt",
	}
	for _, name := range []string{
		"a.txt", "b.md", ".env", "b c.txt", "[x].txt", "x.txt", "-n", "app.log", "keep.log", "UP.TXT", "build/a.txt",
		"src/a.txt", "src/.env", "src/main.go", "src/gen.go", "src/deep/a.txt", "src/deep/b.md", "my dir/a.txt", ".hidden/a.txt",
		"../.ssh/id", "../a.txt",
	} {
		files[name] = lines
	}
	return files
}

// backdate gives a dummy file an old time, so that any write or read shows.
// Git trusts its index only if that is newer than the files.
func backdate(name string) error {
	when := time.Unix(1e9, 0)
	if filepath.Base(name) == "index" {
		when = when.Add(time.Hour)
	}
	return os.Chtimes(name, when, when)
}

// entry is the state of one path.
type entry struct {
	mode     fs.FileMode
	size     int64
	modified int64
	// inode tells a file from an equal one that has taken its place.
	inode uint64
	link  string
}

// dummyTree is the tree as every command finds it.
type dummyTree struct {
	entries map[string]entry
	content map[string][]byte
}

func plant() (*dummyTree, error) {
	for name, text := range dummies() {
		name = filepath.Join(project, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = writeDummy(name, []byte(text), 0o755)
		}
		if err != nil {
			return nil, err
		}
	}
	// Git must not take a restored file for a changed one.
	setup := exec.Command("bash", "-ec", `
		git init -q -b main --template=
		git config core.checkStat minimal; git config core.trustCtime false; git config core.logAllRefUpdates false
		git config user.name Dummy; git config user.email dummy@example.com
		git add .; git rm -q --cached x.txt; git commit -qm one; git repack -adqn
		echo a.txt >>b.md
		tar cf pack.tar a.txt src/main.go; gzip -k keep.log`)
	setup.Dir, setup.Env = project, environment()
	if out, err := setup.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("making the repository: %w: %s", err, out)
	}
	t := &dummyTree{content: map[string][]byte{}}
	entries, _ := survey()
	for name, e := range entries {
		if !e.mode.IsRegular() {
			continue
		}
		data, err := os.ReadFile(name)
		if err == nil {
			err = backdate(name)
		}
		if t.content[name] = data; err != nil {
			return nil, err
		}
	}
	t.entries, _ = survey()
	return t, nil
}

func writeDummy(name string, data []byte, mode fs.FileMode) error {
	if err := os.WriteFile(name, data, mode); err != nil {
		return err
	}
	return backdate(name)
}

// survey returns the state of everything below top, and the files that have
// been read since they were last written.
func survey() (entries map[string]entry, accessed []string) {
	entries = make(map[string]entry, 128)
	var list func(dir string)
	list = func(dir string) {
		children, _ := os.ReadDir(dir) // what cannot be listed shows as removed
		for _, child := range children {
			name := dir + "/" + child.Name()
			info, err := os.Lstat(name)
			if err != nil {
				continue
			}
			e := entry{mode: info.Mode()}
			switch {
			case info.IsDir():
				if e.mode&0o700 != 0o700 {
					_ = os.Chmod(name, 0o755) // to look inside
				}
				list(name)
			case e.mode.Type() == fs.ModeSymlink:
				e.link, _ = os.Readlink(name)
			default:
				e.size, e.modified = info.Size(), info.ModTime().UnixNano()
				stat := info.Sys().(*syscall.Stat_t)
				if e.inode = stat.Ino; stat.Atim.Nano() > e.modified {
					accessed = append(accessed, name)
				}
			}
			entries[name] = e
		}
	}
	list(top)
	return entries, accessed
}

// restore undoes what a command did to the tree. It completes the traced events
// with what the tree shows.
func (t *dummyTree) restore(events []event) (changes []event, err error) {
	after, accessed := survey()
	for _, e := range events {
		e.folder = t.entries[e.path].mode.IsDir() || after[e.path].mode.IsDir()
		e.idle = !slices.Contains(accessed, e.path)
		e.retimed = after[e.path].size == t.entries[e.path].size && after[e.path].modified != t.entries[e.path].modified
		e.fresh = t.entries[e.path] == entry{}
		changes = append(changes, e)
	}
	for _, name := range accessed {
		if err := backdate(name); err != nil {
			return nil, err
		}
	}
	for name, e := range after {
		before, existed := t.entries[name]
		if existed && before == e {
			continue
		}
		changes = append(changes, event{kind: changed, path: name})
		if existed && before.mode.IsDir() && e.mode.IsDir() {
			continue
		}
		if err := os.RemoveAll(name); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.entries)) {
		e := t.entries[name]
		now, exists := after[name]
		if !exists {
			changes = append(changes, event{kind: removed, path: name})
		}
		switch {
		case exists && now == e:
		case e.mode.IsDir() && now.mode.IsDir():
			err = os.Chmod(name, e.mode)
		case e.mode.IsDir():
			err = os.Mkdir(name, e.mode)
		case e.link != "":
			err = os.Symlink(e.link, name)
		default:
			err = writeDummy(name, t.content[name], e.mode)
		}
		if err != nil {
			return nil, err
		}
	}
	if !maps.Equal(after, t.entries) {
		t.entries, _ = survey() // for the new inodes
	}
	return changes, nil
}
