package program

var containerTools = []Spec{}
