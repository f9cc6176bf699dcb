package program

var githubTools = []Spec{}
