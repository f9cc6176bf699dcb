package program

import (
	"slices"
	"strings"
)

const (
	pythonEnv = `PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING PYTHONUTF8 PYTHONFAULTHANDLER PYTHONDEVMODE PYTHONNOUSERSITE PYTHONSAFEPATH
		PYTHONWARNINGS PYTHONPYCACHEPREFIX=write PYTHONPATH=code PYTHONHOME=code PYTHONSTARTUP=code PYTHONUSERBASE=code PYTHONBREAKPOINT=code PYTHONPLATLIBDIR=code
		DJANGO_SETTINGS_MODULE FLASK_APP FLASK_ENV FLASK_DEBUG MPLBACKEND OMP_NUM_THREADS CUDA_VISIBLE_DEVICES COVERAGE_FILE=write`
	// pythonModules are the tools that "python -m" can start.
	pythonModules = "pip pipx pipenv poetry uv twine pytest ruff black isort mypy flake8 pylint pyright tox nox coverage hatch pdm flit conda virtualenv pre_commit"
	pipFlags      = `-r|--requirement|--requirements=read -c|--constraint=read -e|--editable= -U|--upgrade -i|--index-url=url --extra-index-url=url -f|--find-links= --user --pre --no-deps
		--force-reinstall --no-cache-dir --break-system-packages --dry-run --system -y|--yes -t|--target=write --prefix=write --root=write --report=write -d|--dest=write -w|--wheel-dir=write`
	uvRunFlags = `--with= --with-editable= --with-requirements=read --from= --extra= --all-extras --group= --dev --no-dev --package= --no-project --no-sync --isolated --active --env-file=read`
	uvFlags    = `--directory=dir --project= -p|--python= -q|--quiet:neutral -v|--verbose:neutral --color=:neutral --no-progress:neutral --offline -n|--no-cache --cache-dir=write
		--config-file=code --frozen --locked --index=url --default-index=url `
	pythonPublishFlags = "--dry-run -r|--repository|--repo= --repository-url|--publish-url=url -u|--username= --password= --token= --build"
)

var pythonTools = []Spec{
	{
		Name: "pip", Style: Inherited | Abbreviated | Lenient,
		Hazards: "install: install witness",
		Env:     "PIP_DISABLE_PIP_VERSION_CHECK PIP_NO_CACHE_DIR PIP_NO_INPUT PIP_QUIET PIP_CACHE_DIR=write PIP_TARGET=write PIP_LOG=write PIP_*=code",
		Flags:   "-q|--quiet:neutral -v|--verbose:neutral --disable-pip-version-check:neutral --no-input --isolated --python=code --log=write --cache-dir=write --proxy=url --timeout= --retries= -V|--version:info",
		Subs: []Spec{
			{Name: "install download wheel uninstall", Style: Lenient, Flags: pipFlags, Describe: toolFetches},
			{Name: "list show freeze check cache index inspect", Style: Lenient, Flags: "--format="},
			{Name: "config", Style: Lenient, Flags: "--editor=shell"},
		},
	},
	{
		Name: "uv", Style: Inherited | Lenient | Launcher, Flags: uvFlags + "-V|--version:info", Describe: pythonProject,
		Hazards: "install: add witness, pip install witness, tool install witness",
		Env:     "UV_CACHE_DIR=write UV_PROJECT_ENVIRONMENT=write UV_LINK_MODE UV_NO_SYNC UV_FROZEN UV_OFFLINE UV_NO_PROGRESS UV_ENV_FILE=read UV_*=code",
		Subs: []Spec{
			{Name: "run", Style: Ordered | Lenient, Flags: uvRunFlags + " -m|--module -s|--script", Describe: pythonRun},
			{Name: "tool", Style: Lenient, Subs: []Spec{{Name: "run", Style: Ordered | Lenient, Flags: uvRunFlags, Describe: toolRunsPackage}, {Name: "install uninstall upgrade list", Style: Lenient, Describe: uvLists}}},
			{Name: "pip", Style: Lenient, Subs: []Spec{
				{Name: "install uninstall sync compile", Style: Lenient, Flags: pipFlags + " -o|--output-file=write", Describe: toolFetches},
				{Name: "list show freeze tree check", Style: Lenient},
			}},
			{Name: "add remove sync lock export build tree init python cache version self", Style: Lenient, Flags: uvRunFlags + " -r|--requirements=read -o|--output-file|--out-dir=write", Describe: toolFetches},
			{Name: "venv", Style: Lenient, Args: "write"},
			{Name: "publish", Style: Lenient, Flags: pythonPublishFlags, Describe: toolPublishes},
		},
	},
	{Name: "uvx", Style: Ordered | Lenient, Flags: uvFlags + uvRunFlags, Describe: toolRunsPackage},
	{
		Name: "poetry pipenv pdm hatch rye flit pixi maturin", Style: Inherited | Lenient, Describe: pythonProject,
		Flags: "--directory|-C=dir --project|-P= -q|--quiet:neutral -v|--verbose:neutral -n|--no-interaction:neutral --no-ansi:neutral",
		Subs: []Spec{
			{Name: "run", Style: Ordered | Lenient, Describe: pythonRun},
			{Name: "publish upload", Style: Lenient, Flags: pythonPublishFlags, Describe: toolPublishes},
			{Name: "install add remove update lock sync build export show check", Style: Lenient, Flags: "-G|--group= --with= -E|--extras= -o|--output=write", Describe: toolFetches},
		},
	},
	{Name: "pipx", Hazards: "install: install witness", Style: Lenient, Subs: []Spec{
		{Name: "run", Style: Ordered | Lenient, Flags: "--spec= --python= --pip-args= --no-cache", Describe: toolRunsPackage},
		{Name: "install inject upgrade uninstall list", Style: Lenient, Describe: toolFetches},
	}},
	{
		Name: "conda mamba micromamba", Style: Inherited | Lenient, Flags: "-n|--name= -p|--prefix= -c|--channel= -y|--yes -q|--quiet -f|--file=read",
		Hazards: "install: install witness",
		Subs: []Spec{
			{Name: "run", Style: Ordered | Lenient, Flags: "--cwd=dir --no-capture-output|--live-stream", Describe: toolRunsOperands},
			{Name: "install create update|upgrade remove|uninstall list env info search clean", Style: Lenient},
		},
	},
	{Name: "twine", Style: Lenient, Subs: []Spec{{Name: "upload register", Style: Lenient, Flags: pythonPublishFlags, External: "publish", Args: "read..."}, {Name: "check", Style: Lenient, Args: "guess..."}}},
	{
		Name: "pytest|py.test", Style: Lenient, Env: "PYTEST_ADDOPTS=code PYTEST_PLUGINS=code PYTEST_DISABLE_PLUGIN_AUTOLOAD", Describe: pythonTester,
		Flags: `-k= -m= -q|--quiet -v|--verbose -x|--exitfirst -s -l|--showlocals -r= -n|--numprocesses= -p= -W= -o|--override-ini= -c|--config-file= --rootdir= --tb= --maxfail= --durations=
			--lf|--last-failed --ff --co|--collect-only --no-header --color= --timeout= --ignore= --deselect= --cov?= --cov-report= --no-cov --pdbcls=code
			--junitxml|--junit-xml=write --html=write --log-file=write --basetemp=deleteall --debug?=write`,
	},
	{
		Name: "ruff", Style: Inherited | Lenient, Env: "RUFF_CACHE_DIR=write RUFF_NO_CACHE",
		Flags: "--config=guess -q|--quiet -n|--no-cache --cache-dir=write -V|--version:info",
		Subs: []Spec{
			{Name: "check format", Style: Lenient, Describe: pythonFormatter, Flags: `--fix --unsafe-fixes --check --diff --select= --ignore= --extend-select= --exclude= --line-length=
				--target-version= --output-format= --statistics -o|--output-file=write`},
			{Name: "rule config linter clean version", Style: Lenient},
		},
	},
	{Name: "black isort", Style: Lenient, Flags: "--check|--check-only --diff -q|--quiet -l|--line-length= -t|--target-version= --profile= --exclude= --config=guess", Describe: pythonFormatter},
	{
		Name: "mypy pyright flake8 pylint bandit", Style: Lenient, Args: "guess...",
		Flags: `--strict --ignore-missing-imports -p|--package= -m|--module= --config-file|--config|--rcfile=guess --python-version= --exclude= --select= --ignore= --disable= --max-line-length=
			--cache-dir=write --junit-xml=write --output-file=write --init-hook=code --python-executable=code`,
	},
	{Name: "tox nox", Hazards: "task: witness", Style: Lenient, Flags: "-e= -s|--session= -c|--conf|-f|--noxfile= -x|--override=code --workdir=write", Describe: pythonTester},
	{Name: "coverage", Style: Lenient, Subs: []Spec{
		{Name: "run", Style: Ordered | Lenient, Flags: "-m|--module --source= --branch -a|--append -p|--parallel-mode --rcfile=guess --data-file=write", Describe: pythonRun},
		{Name: "report html xml json lcov combine erase", Style: Lenient, Flags: "-o=write -d|--directory=write"},
	}},
	{Name: "virtualenv", Style: Lenient, Flags: "-p|--python=", Args: "write"},
	{Name: "pre-commit|pre_commit", Style: Lenient, Flags: "-a|--all-files -c|--config=", Env: "SKIP", Describe: pythonTester},
}

func pythonProject(r *Run) {
	toolStaysHome(r, "--directory")
	toolConfig(r, "--project")
}

// pythonRun runs a command, a script or a module in the project's environment.
func pythonRun(r *Run) {
	words := r.Operands
	switch first := r.Operand(0); {
	case r.Has("-m"):
		words = slices.Concat([]string{"python", "-m"}, words)
	case r.Has("-s") || r.Program == "coverage" || first == "-" || strings.HasSuffix(first, ".py"):
		words = slices.Concat([]string{"python"}, words)
	}
	toolDelegates(r, words)
}

func pythonTester(r *Run) {
	toolConfig(r, "-c", "--rootdir")
	r.Each(Guess, r.Operands)
}

func pythonFormatter(r *Run) {
	toolRewrites(r, !r.Has("--check", "--diff") && (r.Has("--fix") || !slices.Contains(r.Sub, "check")))
}
