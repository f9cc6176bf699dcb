package program

var goTools = []Spec{}
