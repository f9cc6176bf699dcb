package program

const (
	nodeEnv = `NODE_ENV NODE_NO_WARNINGS NODE_DEBUG NODE_DISABLE_COLORS NODE_OPTIONS=code NODE_PATH=code NODE_REPL_EXTERNAL_MODULE=code
		NODE_EXTRA_CA_CERTS=read NODE_V8_COVERAGE=write NODE_COMPILE_CACHE=write NODE_REDIRECT_WARNINGS=write UV_THREADPOOL_SIZE
		BABEL_ENV TS_NODE_TRANSPILE_ONLY NEXT_TELEMETRY_DISABLED NEXT_PUBLIC_* VITE_* REACT_APP_* TURBO_TELEMETRY_DISABLED DEBUG_PRINT_LIMIT
		ESLINT_USE_FLAT_CONFIG HEADLESS PWDEBUG ESBUILD_BINARY_PATH=code PLAYWRIGHT_BROWSERS_PATH=code`
	npmEnv = nodeEnv + ` npm_config_*=code NPM_CONFIG_*=code pnpm_config_*=code YARN_*=code BUN_OPTIONS=code COREPACK_*=code
		npm_config_loglevel NPM_CONFIG_LOGLEVEL npm_config_yes npm_config_color npm_config_fund npm_config_audit npm_config_progress
		npm_config_update_notifier npm_config_cache=write NPM_CONFIG_CACHE=write COREPACK_ENABLE_DOWNLOAD_PROMPT COREPACK_ENABLE_STRICT`
	npmInstallFlags = `-D|--save-dev|--dev -P|--save-prod|--prod|--production -O|--save-optional -E|--save-exact|--exact -S|--save --save-peer
		--frozen-lockfile --immutable --lockfile-only --package-lock-only --package-lock --legacy-peer-deps --audit --fund --omit= --include=`
	npmPublishFlags = "--access= --tag= --otp= --provenance --git-checks --new-version= --publish-branch="
	npmConfigCode   = "--script-shell=code --node-options=code --userconfig=code --globalconfig=code"
)

var nodeTools = []Spec{
	{
		Name: "npm", Style: Inherited | Abbreviated | Negatable | Lenient, Env: npmEnv, Describe: nodeManager,
		Hazards: "install: install witness, update witness; task: run witness; launch: init witness; adjust: config set, link, login; reveal: token list",
		Flags: npmConfigCode + ` -C|--prefix=dir -w|--workspace= --workspaces|-ws|--ws --include-workspace-root -g|--global --location= --registry=url
			-s|--silent:neutral -q|--quiet:neutral --loglevel=:neutral --verbose:neutral --color?=:neutral --progress:neutral --json -l|--long -p|--parseable
			--if-present --update-notifier --ignore-scripts --foreground-scripts --dry-run -f|--force -y|--yes --offline --prefer-offline --depth= --scope=
			--cache=write --logs-dir=write --git=code --shell=code --editor=shell --browser=shell --init-module=code -v|--version:info -h|--help`,
		Subs: []Spec{
			{Name: "run|run-script|rum|urn|runScript|run-|run-s|run-sc|run-scr|run-scri|run-scrip", Style: Lenient, Describe: nodeRun},
			{Name: "test|t|tst|tes", Means: "run test"},
			{Name: "start", Means: "run start"},
			{Name: "stop|sto", Means: "run stop"},
			{Name: "restart|res|rest|resta|restar", Means: "run restart"},
			{Name: "install|i|add|in|ins|inst|insta|instal|isnt|isnta|isntal|isntall", Style: Lenient, Flags: npmInstallFlags, Describe: nodeInstall},
			{Name: "ci|clean-install|ic|install-clean|isntall-clean", Style: Lenient, Flags: npmInstallFlags, Describe: nodeInstall},
			{Name: "install-test|it install-ci-test|cit|sit|clean-install-test", Style: Lenient, Normalize: nodeAlsoInstalls, Describe: nodeInstallTest},
			{Name: "uninstall|un|unlink|remove|rm|r|uni|unin|unins|uninst|uninsta|uninstal update|up|upgrade|udpate|upd|upda|updat", Style: Lenient, Flags: npmInstallFlags},
			{Name: "exec|x|exe", Style: Lenient, Flags: "--package= -c|--call= --no", Describe: nodeExec},
			{Name: "explore", Style: Lenient, Args: "text command"},
			{Name: "publish|pu|pub|publ|publi|publis", Style: Lenient, Flags: npmPublishFlags, Describe: nodePublish},
			{Name: "unpublish|unp|unpu|unpub|unpubl|unpubli|unpublis deprecate|dep|depr|depre|deprec|depreca|deprecat undeprecate", Style: Lenient, Describe: toolPublishes},
			{Name: "pack|pa|pac", Style: Lenient, Flags: "--pack-destination=write", Describe: nodePack},
			{Name: "version|verison|vers|versi|versio", Style: Lenient, Flags: "-m|--message= --preid= --git-tag-version", Describe: nodeVersion}, //nolint:misspell // npm accepts the slip
			{Name: "dist-tag|dist-tags owner|author access team org token", Style: Lenient, Subs: []Spec{
				{Name: "add|a|set|s rm|r|del|d|remove grant revoke create destroy", Style: Lenient, External: "change"},
				{Name: "ls|list|l get", Style: Lenient},
			}},
			{Name: "config|c", Style: Lenient, Subs: []Spec{{Name: "set delete|rm|del edit fix get list|ls", Style: Lenient}}},
			{Name: "pkg", Style: Lenient, Subs: []Spec{{Name: "get set delete fix", Style: Lenient}}},
			{Name: "set", Means: "config set"},
			{Name: "get", Means: "config get"},
			{Name: "ls|list|la|ll view|v|info|show explain|why init|create|innit link|ln dedupe|ddp rebuild|rb search|s|se|find login|adduser|add-user", Style: Lenient, Flags: "-a|--all --omit=", Describe: npmLists},
			{Name: "audit outdated prune root prefix fund cache query whoami ping doctor help diff logout", Style: Lenient, Flags: "--audit-level= --omit=", Describe: npmLists},
		},
	},
	{
		Name: "npx bunx pnpx|pnx", Style: Ordered | Lenient, Env: npmEnv, Describe: nodeExec,
		Flags: npmConfigCode + ` -y|--yes:neutral --no|--no-install:neutral -q|--quiet:neutral -s|--silent:neutral -p|--package= -c|--call= -w|--workspace= --workspaces
			--prefix=dir --registry=url --cache=write --shell=code --loglevel= --offline --prefer-offline --bun`,
	},
	{
		Name: "pnpm|pn", Style: Inherited | Negatable | Lenient, Default: "run", Env: npmEnv, Describe: nodeManager,
		Hazards: "install: install witness, add witness, update witness; task: run witness; launch: create witness; adjust: config set, link",
		Flags: npmConfigCode + ` -F|--filter= --filter-prod= -r|--recursive -w|--workspace-root -C|--dir|--prefix=dir -g|--global --registry=url --parallel --stream
			-s|--silent:neutral --reporter=:neutral --loglevel=:neutral --color?=:neutral --aggregate-output --workspace-concurrency= --sequential --bail --if-present
			--ignore-scripts --dry-run --force --offline --prefer-offline --json --depth= --include-workspace-root -c|--shell-mode --package= --store-dir=write
			--pnpmfile=code --global-pnpmfile=code --config.script-shell=code --config.node-options=code -v|--version -h|--help`,
		Subs: []Spec{
			{Name: "run|run-script", Style: Ordered | Lenient, Describe: nodeRun},
			{Name: "test|t|tst", Means: "run test"},
			{Name: "start", Means: "run start"},
			{Name: "recursive|multi|m", Means: "-r"},
			{Name: "install|i add ci", Style: Lenient, Flags: npmInstallFlags, Describe: nodeInstall},
			{Name: "install-test|it", Style: Lenient, Normalize: nodeAlsoInstalls, Describe: nodeInstallTest},
			{Name: "exec dlx", Style: Ordered | Lenient, Describe: nodeExec},
			{Name: "publish", Style: Lenient, Flags: npmPublishFlags, Describe: nodePublish},
			{Name: "unpublish deprecate", Style: Lenient, Describe: toolPublishes},
			{Name: "pack", Style: Lenient, Flags: "--pack-destination=write --out=write", Describe: nodePack},
			{Name: "version", Style: Lenient, Describe: nodeVersion},
			{Name: "deploy", Style: Lenient, Args: "write", Describe: nodeShadowed},
			{Name: `remove|rm|uninstall|un update|up|upgrade list|ls|ll link|ln rebuild|rb config|c view|info|show why outdated audit prune dedupe store fetch import ` +
				`init create env setup root bin patch patch-commit licenses unlink approve-builds self-update login whoami help`, Style: Lenient, Flags: npmInstallFlags, Describe: pnpmLists},
		},
	},
	{
		Name: "yarn|yarnpkg", Style: Inherited | Lenient, Default: "run", Env: npmEnv, Normalize: nodeBareYarn, Describe: nodeYarn,
		Hazards: "install: add witness, global add witness; task: run witness, workspace witness...; launch: create witness; adjust: config set, link",
		Flags: `--cwd=dir -s|--silent:neutral --verbose:neutral --non-interactive:neutral --no-progress:neutral --json --offline --ignore-scripts --ignore-engines
			--frozen-lockfile --immutable --dry-run --registry=url --cache-folder=write --modules-folder=write --use-yarnrc=code -v|--version -h|--help`,
		Subs: []Spec{
			{Name: "run", Style: Ordered | Lenient, Flags: "-T|--top-level -B|--binaries-only --require=code", Describe: nodeRun},
			{Name: "install add", Style: Lenient, Flags: npmInstallFlags, Describe: nodeInstall},
			{Name: "workspace", Style: Ordered | Lenient, Describe: nodeYarnWorkspace},
			{Name: "workspaces", Style: Lenient, Subs: []Spec{
				{Name: "run foreach", Style: Ordered | Lenient, Describe: nodeYarnWorkspace, Flags: `-A|--all -R|--recursive -W|--worktree -p|--parallel -i|--interlaced
					-t|--topological --topological-dev -j|--jobs= --include= --exclude= --from= --since?= --no-private`},
				{Name: "list info focus", Style: Lenient},
			}},
			{Name: "exec dlx", Style: Ordered | Lenient, Flags: "-p|--package= -q|--quiet", Describe: nodeExec},
			{Name: "node", Means: "exec node"},
			{Name: "publish", Style: Lenient, Flags: npmPublishFlags, Describe: nodePublish},
			{Name: "npm", Style: Lenient, Subs: []Spec{{Name: "publish", Style: Lenient, Flags: npmPublishFlags, Normalize: nodeAlsoPublishes, Describe: nodePublish}}},
			{Name: "pack", Style: Lenient, Flags: "-o|--out|-f|--filename=write", Describe: nodePack},
			{Name: "version", Style: Lenient, Describe: nodeVersion},
			{Name: "remove upgrade|up list info why outdated audit cache config global init create link unlink bin set plugin dedupe login help", Style: Lenient},
		},
	},
	{
		Name: "bun", Style: Inherited | Lenient, Default: "run", Env: npmEnv, Describe: nodeBun,
		Interprets: "-e " + nodeCanary,
		Hazards:    "install: install witness, add witness; task: run witness; launch: create witness",
		Flags: `--cwd=dir -F|--filter= --workspaces -e|--eval= -p|--print= -r|--preload|--require|--import= --env-file=read -c|--config?= -b|--bun --silent:neutral
			--watch --hot --smol --if-present --ignore-scripts --dry-run -g|--global --registry=url -v|--version:info --revision:info -h|--help`,
		Subs: []Spec{
			{Name: "run", Style: Ordered | Lenient, Describe: nodeRun},
			{Name: "test", Style: Lenient, Args: "guess...", Flags: "-t|--test-name-pattern= --timeout= --coverage --bail?= -u|--update-snapshots --coverage-dir=write --reporter= --reporter-outfile=write"},
			{Name: "build", Style: Lenient, Args: "guess...", Flags: "--outdir=write --outfile=write --target= --format= --minify --compile"},
			{Name: "install|i add|a ci", Style: Lenient, Flags: npmInstallFlags + " -d", Describe: nodeInstall},
			{Name: "x", Style: Ordered | Lenient, Flags: "--package=", Describe: nodeExec},
			{Name: "exec", Style: Ordered | Lenient, Describe: runEachAsScript},
			{Name: "publish", Style: Lenient, Flags: npmPublishFlags, Describe: nodePublish},
			{Name: "remove|rm update outdated link unlink pm init create|c upgrade audit info why patch repl", Style: Lenient},
		},
	},
	{Name: "corepack", Style: Ordered | Lenient, Env: npmEnv, Describe: nodeCorepack},
	{
		Name: "turbo", Style: Inherited | Lenient, Default: "run", Describe: nodeManager,
		Hazards: "task: run witness...",
		Flags:   "-F|--filter= --cwd=dir --concurrency= --force --continue --parallel --only --affected --dry-run|--dry?= --output-logs= --ui= --cache-dir=write",
		Subs:    []Spec{{Name: "run watch", Style: Lenient, Describe: nodeMonorepo}, {Name: "prune login logout link unlink ls gen daemon query", Style: Lenient}},
	},
	{
		Name: "nx", Style: Inherited | Lenient, Default: "run", Flags: "-t|--target|--targets= -p|--projects= -c|--configuration= --base= --head= --all --dry-run --skip-nx-cache",
		Hazards: "task: run witness",
		Subs: []Spec{
			{Name: "run run-many affected", Style: Lenient, Describe: nodeMonorepo},
			{Name: "exec", Style: Lenient, Describe: toolRunsOperands},
			{Name: "release", Style: Lenient, Describe: nodeNxRelease},
			{Name: "generate|g graph show list migrate reset report", Style: Lenient},
		},
	},
	{
		Name: "lerna", Style: Inherited | Lenient, Flags: "--scope= --ignore= --since?= --concurrency= --stream --parallel -y|--yes",
		Hazards: "task: run witness",
		Subs: []Spec{
			{Name: "run", Style: Lenient, Describe: nodeMonorepo},
			{Name: "exec", Style: Lenient, Describe: toolRunsOperands},
			{Name: "publish", Style: Lenient, External: "publish"},
		},
	},
	{Name: "changeset", Style: Lenient, Subs: []Spec{{Name: "publish", Style: Lenient, External: "publish"}}},
	{Name: "semantic-release release-it np", Style: Lenient, Flags: "--dry-run|-d|--dry", Describe: toolPublishes},
	{Name: "npm-run-all|npm-run-all2 run-s run-p", Hazards: "task: witness...", Style: Lenient, Flags: "-s|--serial|--sequential -p|--parallel -l|--print-label -c --silent --max-parallel= --npm-path=code", Describe: nodeRunAll},
	{
		Name: "concurrently|conc", Style: Lenient, Describe: nodeConcurrently,
		Flags: "-n|--names= -c|--prefix-colors= -p|--prefix= -s|--success= -m|--max-processes= -k|--kill-others --kill-others-on-fail -r|--raw -g|--group --teardown=shell",
	},
	{Name: "cross-env", Style: Raw | Delegating, Args: "command"},
	{Name: "cross-env-shell", Style: Raw, Describe: nodeShellWords},
	{Name: "dotenv|dotenv-cli env-cmd dotenvx", Style: Ordered | Lenient, Flags: "-e|-f|--file|--env-file= -c?= -v= -p= -o|--override", Describe: nodeDotenv},
	{Name: "rimraf del-cli", Style: Lenient, Flags: "-g|--glob -v|--verbose", Args: "deleteall..."},
	{Name: "nodemon", Style: Ordered | Lenient, Flags: "-x|--exec=shell -w|--watch= -e|--ext= -i|--ignore= -r|--require=code", Args: "guess..."},
	{
		Name: "tsc vue-tsc tsgo", Style: SingleDash | Lenient, Args: "guess...",
		Flags: `-p|--project=guess -b|--build -w|--watch --noEmit --pretty --strict --skipLibCheck --incremental --listFiles --esModuleInterop -d|--declaration -t|--target= -m|--module=
			--moduleResolution= --lib= --jsx= --types= --outDir=write --outFile=write --declarationDir=write --tsBuildInfoFile=write --generateTrace=write -v|--version`,
	},
	{
		Name: "eslint stylelint oxlint", Style: Lenient, Describe: nodeLinter,
		Flags: `-c|--config= --fix --fix-dry-run --ext= -f|--format|--formatter= --max-warnings= --quiet --cache --cache-location=write -o|--output-file=write
			--rule= --plugin= --parser= --rulesdir= --ignore-pattern= --ignore-path=guess --no-eslintrc --no-error-on-unmatched-pattern --stdin-filename= --print-config=`,
	},
	{
		Name: "prettier", Style: Lenient, Describe: nodeLinter,
		Flags: "-w|--write -c|--check -l|--list-different -u|--ignore-unknown --config= --plugin= --parser= --ignore-path=guess --log-level= --cache --cache-location=write --stdin-filepath=",
	},
	{Name: "biome", Style: Lenient, Subs: []Spec{{Name: "check lint format ci", Style: Lenient, Flags: "--write|--fix|--apply --unsafe --config-path=", Describe: nodeLinter}}},
	{
		Name: "jest", Style: Lenient, Describe: nodeTester,
		Flags: `-t|--testNamePattern= --testPathPattern|--testPathPatterns= -c|--config= -i|--runInBand -u|--updateSnapshot -w|--maxWorkers= --coverage --verbose --silent --ci --json
			--no-coverage --watch --passWithNoTests --rootDir= --reporters= --setupFiles= --setupFilesAfterEnv= --globalSetup= --globalTeardown= --runner= --testRunner=
			--outputFile=write --coverageDirectory=write --cacheDirectory=write`,
	},
	{
		Name: "vitest", Style: Lenient, Describe: nodeTester,
		Flags: `-t|--testNamePattern= -c|--config= -r|--root= --dir= --run -w|--watch -u|--update --reporter= --project= --coverage --silent --bail= --maxWorkers= --pool=
			--environment= --outputFile=write --coverage.reportsDirectory=write`,
	},
	{Name: "mocha ava", Style: Lenient, Flags: "-g|--grep= -t|--timeout= -R|--reporter= -r|--require= --config= --file= --recursive --exit -b|--bail", Describe: nodeTester},
	{Name: "playwright cypress", Style: Lenient, Flags: "-c|--config= -g|--grep= --project= --reporter= --workers= --headed --output=write", Describe: nodeTester},
	{Name: "vite next webpack rollup tsup astro nuxt", Style: Lenient, Flags: "-c|--config= --mode= -p|--port= --outDir|--out-dir|--output-path=write", Describe: nodeTester},
	{Name: "esbuild", Style: Lenient, Flags: "--outfile=write --outdir=write --metafile=write --bundle --minify", Args: "guess..."},
}
