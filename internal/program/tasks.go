package program

var taskRunners = []Spec{
	{
		Name: "make|gmake", Style: Abbreviated, Describe: makeRun,
		Env: "MAKEFLAGS=code GNUMAKEFLAGS=code MFLAGS=code MAKEFILES=code MAKE=code",
		Flags: `-C|--directory=dir -f|--file|--makefile=read -I|--include-dir=code --eval|-E=code -j|--jobs?=:neutral -l|--load-average?= -O|--output-sync?= -NUM
			-n|--just-print|--dry-run|--recon -q|--question -t|--touch -B|--always-make -k|--keep-going -i|--ignore-errors -e|--environment-overrides
			-s|--silent|--quiet:neutral -w|--print-directory:neutral --no-print-directory:neutral -r|--no-builtin-rules -R|--no-builtin-variables -p|--print-data-base
			-d --debug?= --trace --warn-undefined-variables -o|--old-file= -W|--what-if= -v|--version:info -h|--help:info`,
		Normalize: makeJobs,
	},
}
