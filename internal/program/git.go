package program

var gitTools = []Spec{}
