package program

var textTools = []Spec{}
