package program

var rubyTools = []Spec{}
