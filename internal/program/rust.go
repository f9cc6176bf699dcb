package program

import "strings"

const cargoBuildFlags = `-p|--package= --workspace|--all --exclude= -r|--release --profile= -F|--features= --all-features --no-default-features --all-targets --lib --bins --bin= --tests --test=
	--examples --example= --benches --bench= --target= -j|--jobs= --message-format= --no-run --no-fail-fast --doc --no-deps --fix --allow-dirty --check --target-dir=write --artifact-dir=write`

var rustTools = []Spec{
	{
		Name: "cargo", Style: Inherited | Lenient, Describe: cargoCommand,
		Hazards: "install: install witness, add witness",
		Env: `RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS RUST_MIN_STACK CARGO_TERM_* CARGO_INCREMENTAL CARGO_BUILD_JOBS CARGO_NET_OFFLINE CARGO_PROFILE_* INSTA_UPDATE CARGO_TARGET_DIR=write
			CARGO_*=code RUSTC=code RUSTC_WRAPPER=code RUSTC_WORKSPACE_WRAPPER=code RUSTDOC=code RUSTFMT=code RUSTFLAGS=code RUSTDOCFLAGS=code RUSTUP_HOME=code RUSTUP_TOOLCHAIN=code`,
		Flags: "-C=dir --manifest-path= --config=code -Z= -q|--quiet:neutral -v|--verbose:neutral --color=:neutral --locked --frozen --offline -V|--version --list",
		Subs: []Spec{
			{Name: "build|b check|c test|t bench doc|d clippy fix fmt clean tree metadata package nextest", Style: Lenient, Flags: cargoBuildFlags},
			{Name: "run|r", Style: Lenient, Flags: cargoBuildFlags, Args: "guess..."},
			{Name: "rustc rustdoc", Style: Lenient, Flags: cargoBuildFlags, Describe: cargoCompiler},
			{Name: "install uninstall add remove|rm update fetch search info login", Style: Lenient, Flags: "--git=url --path= --root=write --registry= -F|--features= -p|--package= --dev -f|--force", Describe: cargoLists},
			{Name: "new init vendor", Style: Lenient, Flags: "--name= --vcs= --edition= --lib --bin", Args: "write"},
			{Name: "publish yank", Style: Lenient, Flags: cargoBuildFlags + " --dry-run|-n --token= --registry= --version= --no-verify", Describe: toolPublishes},
			{Name: "owner", Style: Lenient, External: "change"},
			{Name: "watch", Style: Lenient, Flags: "-x|--exec= -s|--shell=shell -w|--watch=", Describe: toolRunsOperands},
		},
	},
	{
		Name: "rustc", Style: Lenient, Args: "guess...", Describe: rustCompiler,
		Flags: "-o=write --out-dir=write --edition= --crate-type= --crate-name= --emit= --target= --cfg= --explain= --print= -C|--codegen= -Z= -L= -l= -O -g --test --extern=code --sysroot=code",
	},
	{Name: "rustfmt", Style: Lenient, Flags: "--check --edition= --emit= --config= --config-path=guess", Describe: rustFormatter},
	{Name: "rustup", Hazards: "install: install witness, toolchain install witness", Style: Lenient, Subs: []Spec{
		{Name: "run", Style: Ordered | Lenient | Delegating, Flags: "--install", Args: "text command"},
		{Name: "show update install default override toolchain target component which self", Style: Lenient},
	}},
}

func cargoCommand(r *Run) {
	toolStaysHome(r, "-C")
	toolConfig(r, "--manifest-path")
	// "cargo +nightly test" is rustup's way to choose a toolchain.
	if r.UnknownSub && strings.HasPrefix(r.Sub[0], "+") {
		if strings.Contains(r.Sub[0], "/") {
			r.Inject(r.Sub[0], "+")
		}
		toolDelegates(r, append([]string{"cargo"}, r.tail...))
	}
}

func cargoCompiler(r *Run) { toolDelegates(r, append([]string{"rustc"}, r.Operands...)) }

func rustCompiler(r *Run) {
	for _, setting := range r.Values("-C", "-Z") {
		if strings.HasPrefix(setting, "link") || strings.Contains(setting, "plugin") || strings.HasPrefix(setting, "codegen-backend") {
			r.Inject(setting, "-C")
		}
	}
}

func rustFormatter(r *Run) { toolRewrites(r, !r.Has("--check")) }
