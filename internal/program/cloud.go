package program

var cloudTools = []Spec{}
