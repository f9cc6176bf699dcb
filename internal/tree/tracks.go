package tree

// Tracks reports whether the index is known to hold the file at the real path.
func (r *Repository) Tracks(resolved string) bool {
	index := r.index()
	return index != nil && index.has(resolved)
}

// Excludes returns the text of the user's own ignore file.
func (r *Repository) Excludes() string {
	text, _ := r.view.Text(r.excludesFile())
	return text
}

// Hooks returns the folder in which git looks for hooks.
func (r *Repository) Hooks() string {
	if name, ok := LastSetting(r.Settings(), "core.hookspath"); ok {
		return r.view.Real(r.view.gitPath(r.Root, name))
	}
	return r.view.Real(r.Common + "/hooks")
}
