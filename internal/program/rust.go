package program

var rustTools = []Spec{}
