package program

var textTools = []Spec{
	{
		Name: "cat|gcat", Plain: true, Style: coreutil, Args: "read...", Describe: textCat,
		Flags: "-n|--number -b|--number-nonblank -s|--squeeze-blank -A|--show-all -E|--show-ends -T|--show-tabs -v|--show-nonprinting -e -t -u",
	},
	{
		Name: "head|ghead", Plain: true, Style: coreutil, Args: "read...", Describe: textEnds,
		Flags: "-n|--lines= -c|--bytes= -NUM -q|--quiet|--silent -v|--verbose -z|--zero-terminated",
	},
	{
		Name: "tail|gtail", Plain: true, Style: coreutil, Args: "read...", Describe: textEnds,
		Flags: `-n|--lines= -c|--bytes= -b= -NUM -q|--quiet|--silent -v|--verbose -z|--zero-terminated -f --follow?= -F -r
			--retry --pid= -s|--sleep-interval= --max-unchanged-stats=`,
	},
	{
		Name: "wc|gwc", Plain: true, Style: coreutil, Args: "read...", Describe: textCount,
		Flags: "-l|--lines -w|--words -c|--bytes -m|--chars -L|--max-line-length --total= --files0-from=read",
	},
	{
		Name: "sort|gsort", Plain: true, Style: Abbreviated, Args: "read...", Describe: textSort,
		Flags: `-r|--reverse -n|--numeric-sort -u|--unique -k|--key= -t|--field-separator= -h|--human-numeric-sort -V|--version-sort
			-g|--general-numeric-sort -M|--month-sort -R|--random-sort -f|--ignore-case -b|--ignore-leading-blanks -d|--dictionary-order
			-i|--ignore-nonprinting -s|--stable -m|--merge -c -C --check?= -z|--zero-terminated -S|--buffer-size= --sort= --parallel=
			--batch-size= --debug --version -o|--output=write -T|--temporary-directory= --random-source=read --files0-from=read
			--compress-program=code`,
	},
	{
		Name: "uniq", Plain: true, Style: coreutil, Args: "read write", Describe: textUniq,
		Flags: `-c|--count -d|--repeated -D --all-repeated?= --group?= -u|--unique -i|--ignore-case -f|--skip-fields= -s|--skip-chars=
			-w|--check-chars= -z|--zero-terminated`,
	},
	{
		Name: "cut", Plain: true, Style: coreutil, Args: "read...",
		Flags: `-d|--delimiter= -f|--fields= -c|--characters= -b|--bytes= -s|--only-delimited -n -w --complement --output-delimiter=
			-z|--zero-terminated`,
	},
	{
		Name: "tr", Plain: true, Style: Abbreviated | Ordered, Args: "text...", Describe: textTranslate,
		Flags: "-d|--delete -s|--squeeze-repeats -c|-C|--complement -t|--truncate-set1 -u",
	},
	{
		Name: "nl", Plain: true, Style: coreutil, Args: "read...",
		Flags: `-b|--body-numbering= -n|--number-format= -w|--number-width= -s|--number-separator= -v|--starting-line-number=
			-i|--line-increment= -d|--section-delimiter= -f|--footer-numbering= -h|--header-numbering= -l|--join-blank-lines= -p|--no-renumber`,
	},
	{Name: "tac", Plain: true, Style: coreutil, Args: "read...", Describe: textReverse, Flags: "-b|--before -r|--regex -s|--separator="},
	{Name: "rev tsort", Plain: true, Style: coreutil, Args: "read..."},
	{Name: "paste", Plain: true, Style: coreutil, Args: "read...", Flags: "-s|--serial -d|--delimiters= -z|--zero-terminated"},
	{
		Name: "join", Plain: true, Style: coreutil, Args: "read...",
		Flags: "-1= -2= -j= -a= -v= -e= -o= -t= -i|--ignore-case --check-order --nocheck-order --header -z|--zero-terminated",
	},
	{
		Name: "comm", Plain: true, Style: coreutil, Args: "read...",
		Flags: "-1 -2 -3 -i --check-order --nocheck-order --output-delimiter= --total -z|--zero-terminated",
	},
	{
		Name: "diff colordiff", Plain: true, Style: Abbreviated, Describe: textDiff,
		Flags: `-u -U= --unified?= -c -C= --context?= -NUM -r|--recursive -q|--brief -s|--report-identical-files -N|--new-file
			--unidirectional-new-file -y|--side-by-side -W|--width= --left-column --suppress-common-lines -p|--show-c-function
			-F|--show-function-line= -L|--label= -t|--expand-tabs -T|--initial-tab --tabsize= --suppress-blank-empty -i|--ignore-case
			-E|--ignore-tab-expansion -Z|--ignore-trailing-space -b|--ignore-space-change -w|--ignore-all-space -B|--ignore-blank-lines
			-I|--ignore-matching-lines= -a|--text --strip-trailing-cr -d|--minimal -e|--ed -n|--rcs --normal --color?= --no-dereference
			-x|--exclude= -X|--exclude-from=read --from-file= --to-file= --speed-large-files -D|--ifdef= --line-format=
			--old-line-format= --new-line-format= --unchanged-line-format= --old-group-format= --new-group-format=
			--changed-group-format= --unchanged-group-format=`,
	},
	{
		Name: "diff3 sdiff", Style: Abbreviated | Lenient, Args: "read...",
		Flags: "-L|--label= -w|--width= -o|--output=write --diff-program=code",
	},
	{
		Name: "cmp", Plain: true, Style: coreutil, Args: "read...",
		Flags: "-s|--quiet|--silent -l|--verbose -b|--print-bytes -i|--ignore-initial= -n|--bytes=",
	},
	{
		Name: "column", Plain: true, Style: coreutil, Args: "read...",
		Flags: `-t|--table -s|--separator= -o|--output-separator= -c|--output-width= -x|--fillrows -N|--table-columns= -R|--table-right=
			-J|--json -L|--keep-empty-lines`,
	},
	{Name: "fold", Plain: true, Style: coreutil, Args: "read...", Flags: "-w|--width= -s|--spaces -b|--bytes -NUM"},
	{
		Name: "fmt", Plain: true, Style: coreutil, Args: "read...",
		Flags: "-w|--width= -g|--goal= -s|--split-only -u|--uniform-spacing -c|--crown-margin -NUM",
	},
	{Name: "expand unexpand", Plain: true, Style: coreutil, Args: "read...", Flags: "-t|--tabs= -i|--initial -a|--all --first-only -NUM"},
	{
		Name: "pr", Plain: true, Style: coreutil, Args: "read...",
		Flags: "-t|--omit-header -T|--omit-pagination -m|--merge -a|--across -d|--double-space -w|--width= -l|--length= -h|--header= -n?= -s?= -NUM",
	},
	{Name: "col", Plain: true, Flags: "-b -f -h -p -x -l="},
	{
		Name: "od", Plain: true, Style: coreutil, Args: "read...",
		Flags: `-A|--address-radix= -t|--format= -N|--read-bytes= -j|--skip-bytes= -w|--width?= -v|--output-duplicates --endian=
			-a -b -c -d -f -h -i -l -o -s -x`,
	},
	{Name: "xxd", Plain: true, Style: Raw, Describe: textXxd},
	{
		Name: "hexdump hd", Plain: true, Style: coreutil, Args: "read...",
		Flags: "-C|--canonical -b -c -d -o -x -v|--no-squeezing -n|--length= -s|--skip= -e|--format= -f|--format-file=read",
	},
	{
		Name: "strings", Plain: true, Style: coreutil, Args: "read...", Describe: textStrings,
		Flags: "-a|--all -d|--data -f|--print-file-name -n|--bytes= -t|--radix= -e|--encoding= -o -w|--include-all-whitespace -NUM",
	},
	{
		// BSD's -i names the input and GNU's has no value. Either way the next word is read.
		Name: "base64 base32 basenc", Plain: true, Style: coreutil, Args: "read...", Describe: textDecode,
		Flags: `-d|-D|--decode -w|--wrap= -b|--break= -i|--ignore-garbage --input=read -o|--output=write
			--base64 --base64url --base32 --base32hex --base16 --z85`,
	},
	{
		Name:  "sha256sum md5sum sha1sum sha224sum sha384sum sha512sum b2sum shasum cksum sum",
		Plain: true, Style: coreutil, Args: "read...", Describe: textChecksum,
		Flags: `-c|--check -a|--algorithm= -l|--length= -b|--binary -t|--text --tag --untagged -z|--zero --quiet -s|--status --strict
			-w|--warn --ignore-missing -r`,
	},
	{Name: "md5", Plain: true, Style: Unpermuted, Args: "read...", Flags: "-q -r -p -s="},
	{Name: "tee", Plain: true, Style: coreutil, Describe: textTee, Flags: "-a|--append -i|--ignore-interrupts -p --output-error?="},
	{Name: "sponge", Plain: true, Args: "write", Flags: "-a"},
	{
		Name: "split", Plain: true, Style: coreutil, Describe: textSplit,
		Flags: `-l|--lines= -b|--bytes= -C|--line-bytes= -n|--number= -a|--suffix-length= -d --numeric-suffixes?= -x --hex-suffixes?=
			--additional-suffix= -e|--elide-empty-files -t|--separator= -p= --verbose -NUM --filter=shell`,
	},
	{
		Name: "csplit", Plain: true, Style: coreutil, Args: "read text...", Describe: textContextSplit,
		Flags: "-f|--prefix= -n|--digits= -k|--keep-files -s|--quiet|--silent -z|--elide-empty-files --suppress-matched -b|--suffix-format=:rule",
	},
	{
		Name: "iconv", Plain: true, Style: coreutil, Args: "read...", Describe: textIconv,
		Flags: "-f|--from-code= -t|--to-code= -c -s|--silent -l|--list -o|--output=write",
	},
	{Name: "dos2unix unix2dos", Style: Lenient, Args: "edit...", Flags: "-c|--convmode="},
	{
		Name: "shuf", Plain: true, Style: coreutil, Describe: textShuffle,
		Flags: "-n|--head-count= -e|--echo -i|--input-range= -r|--repeat -z|--zero-terminated -o|--output=write --random-source=read",
	},
	{
		Name: "seq", Plain: true, Style: Abbreviated | Ordered, Describe: textSequence,
		Flags: "-w|--equal-width -s|--separator= -f|--format= -NUM",
	},
	{Name: "yes expr factor", Plain: true, Style: Raw, Args: "text...", Describe: textCalculate},
	{
		Name: "numfmt", Plain: true, Style: Abbreviated, Args: "text...",
		Flags: "--to= --from= --to-unit= --from-unit= --suffix= --format= --field= --padding= --round= --header?= --grouping -d|--delimiter=",
	},
	{Name: "bc", Plain: true, Style: Abbreviated, Args: "read...", Flags: "-l|--mathlib -q|--quiet -s|--standard -w|--warn", Env: "BC_ENV_ARGS=code"},
	{
		Name: "less more", Plain: true, Style: Unpermuted, Describe: textPager, Env: "LESS=code LESSKEY*=code MORE=code",
		Flags: `-R|--RAW-CONTROL-CHARS -r -N|--LINE-NUMBERS -n -S|--chop-long-lines -F|--quit-if-one-screen -X|--no-init -i -I -e -E -f -s -M -m
			-o|-O|--log-file|--LOG-FILE=write -k|--lesskey-file|--lesskey-src=code`,
	},
	{
		Name: "bat|batcat", Plain: true, Args: "read...", Describe: textBat, Env: "BAT_PAGER=shell BAT_CONFIG_PATH=code BAT_OPTS=code BAT_THEME BAT_STYLE",
		Flags: `-p|--plain -n|--number -A|--show-all -P|--no-pager -l|--language= -r|--line-range= -H|--highlight-line= --style= --color=
			--theme= --paging= --wrap= --tabs= --decorations= --file-name= --pager=shell --version:info --help:info`,
	},
	{Name: "zcat gzcat bzcat xzcat lzcat zstdcat lz4cat", Plain: true, Describe: textUnpack, Flags: "-f|--force -q|--quiet"},
	{Name: "zless zmore bzless xzless zdiff zcmp", Style: Lenient, Args: "read..."},
	{
		Name: "patch", Style: Abbreviated, Describe: textPatch,
		Flags: `-p|--strip= -i|--input=read -o|--output=write -r|--reject-file=write -d|--directory=dir -R|--reverse -N|--forward -f|--force
			-t|--batch -s|--silent|--quiet -u|--unified -c|--context -l|--ignore-whitespace -E|--remove-empty-files -F|--fuzz= -b|--backup
			-z|--suffix= -B|--prefix=write -V|--version-control= --no-backup-if-mismatch --dry-run|-C|--check --verbose --binary --merge?=
			-e|--ed:code`,
	},
	{
		Name: "vim|vi|nvim ex view vimdiff", Style: Lenient, Describe: textVim, Env: "VIMINIT=code EXINIT=code",
		Flags: "-c|--cmd= -S=code -u= -i= -T= -t= -w|-W=write -e -E -s -n -R --version:info",
	},
	{Name: "ed red", Style: Lenient, Describe: textEd, Flags: "-p|--prompt= -s|--quiet|--silent"},
	{Name: "nano pico micro hx joe", Style: Lenient, Args: "edit..."},
	{
		Name: "emacs", Style: Lenient | SingleDash, Args: "edit...",
		Flags: "--eval|--execute=code -l|--load|--script=code -f|--funcall=code --insert=read --batch -nw -Q --version:info",
	},
}
