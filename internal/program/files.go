package program

var fileTools = []Spec{
	{
		// -T and -w have a value for GNU alone. Taken as an operand, it is a harmless name.
		Name: "ls|gls", Plain: true, Style: coreutil, Args: "list...=.", Describe: filesList,
		Flags: `-l -a|--all -A|--almost-all -h|--human-readable -d|--directory -R|--recursive -r|--reverse -t -S -1 -F -p -i|--inode -s|--size
			-n|--numeric-uid-gid -L|--dereference -H -G|--no-group -g -o -c -u -U -f -v -X -x -C -m -k|--kibibytes -b|--escape -q -Q|--quote-name
			-N|--literal -B|--ignore-backups -Z|--context -T -w -e -O -P -@ -I|--ignore= --hide= --color?= --classify?= --sort= --time=
			--time-style= --full-time --format= --group-directories-first --block-size= --si --width= --quoting-style= --indicator-style=
			--file-type --author --zero`,
	},
	{
		Name: "eza exa lsd", Plain: true, Args: "list...=.",
		Flags: `-l|--long -a|--all -A -1|--oneline -T|--tree -R|--recurse -r|--reverse -h|--header -d -D|--only-dirs -F -L|--level|--depth=
			-I|--ignore-glob= --sort= --color= --icons?= --git-ignore --group-directories-first --version:info`,
	},
	{
		// BSD's -f and -t have a format for a value. Taken as an operand, it is a harmless name.
		Name: "stat|gstat", Plain: true, Style: coreutil, Args: "stat...", Describe: filesStat,
		Flags: "-c|--format= --printf= -L|--dereference -f|--file-system -t|--terse -x -l -r -s -n -q -F",
	},
	{
		Name: "file", Plain: true, Style: Abbreviated, Args: "read...", Describe: filesType,
		Flags: `-b|--brief -i|-I|--mime --mime-type --mime-encoding --extension -L|--dereference -h|--no-dereference -k|--keep-going
			-N|--no-pad -0|--print0 -r|--raw -E -F|--separator= -e|--exclude= -f|--files-from=read -m|--magic-file=read:rule`,
	},
	{
		Name: "du|gdu", Plain: true, Style: coreutil, Describe: filesUsage,
		Flags: `-s|--summarize -h|--human-readable -a|--all -c|--total -d|--max-depth= -k -m -g -b|--bytes -A|--apparent-size -x|--one-file-system
			-L|--dereference -H|-D|--dereference-args -P|--no-dereference -S|--separate-dirs -l|--count-links -0|--null -B|--block-size=
			-t|--threshold= --si --inodes --time?= --exclude= -I= -X|--exclude-from=read --files0-from=read:rule`,
	},
	{
		Name: "df", Plain: true, Style: coreutil, Args: "stat...",
		Flags: "-h|--human-readable -H|--si -k -m -g -i|--inodes -a|--all -l|--local -P|--portability -T|--print-type -t|--type= -x|--exclude-type= -B|--block-size= --total --output?=",
	},
	{
		Name: "tree", Plain: true, Args: "list...=.", Describe: filesTree,
		Flags: `-L= -I= -P= -a -d -f -i -l -x -F -C -n -h -s -p -u -g -D -t -r -v -c -U -q -N -Q -A -S -J -X --dirsfirst --filesfirst --noreport
			--prune --gitignore --matchdirs --ignore-case --du --si --filelimit= --charset= --sort= --timefmt= -o=write --version:info --help:info`,
	},
	{
		Name: "realpath|grealpath", Plain: true, Style: coreutil, Args: "stat...", Describe: filesRealPath,
		Flags: `-e|--canonicalize-existing -m|--canonicalize-missing -q|--quiet -P|--physical -L|--logical -s|--strip|--no-symlinks -z|--zero
			--relative-to=stat --relative-base=stat`,
	},
	{
		Name: "readlink|greadlink", Plain: true, Style: coreutil, Args: "stat...", Describe: filesRealPath,
		Flags: "-f|--canonicalize -e|--canonicalize-existing -m|--canonicalize-missing -n|--no-newline -q|--quiet -s|--silent -v|--verbose -z|--zero",
	},
	{Name: "basename", Plain: true, Style: Abbreviated | Ordered, Describe: filesBasename, Flags: "-a|--multiple -s|--suffix= -z|--zero"},
	{Name: "dirname", Plain: true, Style: Abbreviated, Describe: filesDirname, Flags: "-z|--zero"},
	{Name: "mkdir", Plain: true, Style: coreutil, Describe: filesMakeFolders, Flags: "-p|--parents -v|--verbose -m|--mode="},
	{
		Name: "touch", Plain: true, Style: coreutil, Describe: filesTouch,
		Flags: "-a -m -c|--no-create -f -h|--no-dereference -d|--date= -t= -r|--reference=stat --time=",
	},
	{
		Name: "rm|grm", Plain: true, Style: coreutil, Describe: filesRemove,
		Flags: `-r|-R|--recursive -f|--force -v|--verbose -d|--dir -i -I --interactive?= --one-file-system|-x --preserve-root?=
			--no-preserve-root:rule`,
	},
	{Name: "rmdir", Plain: true, Style: coreutil, Args: "delete...", Describe: filesRemoveParents, Flags: "-p|--parents -v|--verbose --ignore-fail-on-non-empty"},
	{Name: "unlink", Plain: true, Style: coreutil, Args: "delete"},
	{Name: "trash trash-put", Style: Lenient, Args: "deleteall..."},
	{
		Name: "cp|gcp", Plain: true, Style: coreutil, Describe: filesCopy, Normalize: filesArchive,
		Flags: `-r|-R|--recursive -a|--archive -f|--force -i|--interactive -n|--no-clobber -v|--verbose -p --preserve?= --no-preserve= -u --update?=
			-L|--dereference -P|--no-dereference -d -H -x|--one-file-system -c -X --reflink?= --sparse= --remove-destination --parents
			-t|--target-directory= -T|--no-target-directory -l|--link -s|--symbolic-link -b --backup?= -S|--suffix=`,
	},
	{
		Name: "mv|gmv", Plain: true, Style: coreutil, Describe: filesMove,
		Flags: `-f|--force -i|--interactive -n|--no-clobber -v|--verbose -u --update?= -t|--target-directory= -T|--no-target-directory
			-b --backup?= -S|--suffix=`,
	},
	{
		Name: "ln|gln link", Plain: true, Style: coreutil, Describe: filesLink,
		Flags: `-s|--symbolic -f|--force -n|-h|--no-dereference -r|--relative -v|--verbose -i|--interactive -L|--logical -P|--physical
			-t|--target-directory= -T|--no-target-directory -b --backup?= -S|--suffix=`,
	},
	{
		// Like chmod, install sets modes and owners, which no effect describes.
		Name: "install|ginstall", Style: coreutil, Describe: filesInstall,
		Flags: `-d|--directory -D -m|--mode= -o|--owner= -g|--group= -c -C|--compare -p|--preserve-timestamps -s|--strip -v|--verbose
			-t|--target-directory= -T|--no-target-directory -b --backup?= -S|--suffix= --strip-program=code`,
	},
	{
		// The letters from -r on are modes, as in chmod -x.
		Name: "chmod", Style: coreutil, Describe: filesChange,
		Hazards: "adjust:",
		Flags:   "-R|--recursive -v|--verbose -c|--changes -f|--silent|--quiet -h -H -L -P --reference=stat --preserve-root --no-preserve-root -r -w -x -X -s -t",
	},
	{
		Name: "chown chgrp chflags", Style: coreutil, Describe: filesChange,
		Hazards: "adjust:",
		Flags: `-R|--recursive -v|--verbose -c|--changes -f|--silent|--quiet -h|--no-dereference --dereference -H -L -P --from= --reference=stat
			--preserve-root --no-preserve-root`,
	},
	{Name: "chattr setfacl xattr setfattr", Style: Lenient, Args: "guess..."},
	{Name: "getfacl lsattr namei", Plain: true, Args: "stat...", Flags: "-a -d -l -m -p"},
	{
		Name: "truncate", Plain: true, Style: coreutil, Args: "write...",
		Flags: "-s|--size= -c|--no-create -o|--io-blocks -r|--reference=stat",
	},
	{Name: "fallocate", Style: Abbreviated | Lenient, Args: "write...", Flags: "-l|--length= -o|--offset="},
	{
		Name: "shred", Style: coreutil, Args: "write...", Describe: filesShred,
		Hazards: "discard: witness",
		Flags:   "-u --remove?= -f|--force -z|--zero -v|--verbose -x|--exact -n|--iterations= -s|--size= --random-source=read",
	},
	{Name: "dd", Plain: true, Style: Raw, Describe: filesDd},
	{
		Name: "mktemp|gmktemp", Plain: true, Style: coreutil, Describe: filesTemporary,
		Flags: "-d|--directory -q|--quiet -u|--dry-run -t -p= --tmpdir?= --suffix=",
	},
	{Name: "mkfifo", Style: coreutil, Args: "write...", Flags: "-m|--mode="},
	{Name: "mknod", Style: coreutil, Args: "write text...", Flags: "-m|--mode="},
	{Name: "rename", Style: Lenient, Args: "text edit..."},
	{Name: "ditto", Style: Lenient, Args: "readall... writeall"},
}

// filesUsage describes du, whose summary gives a folder's size and none of its names.
func filesUsage(r *Run) {
	role := List
	if r.Has("-s") {
		role = Stat
	}
	if len(r.Operands) == 0 {
		r.Use(role, ".")
	}
	for _, name := range r.Operands {
		r.Use(role, name)
	}
}
