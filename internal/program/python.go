package program

var pythonTools = []Spec{}
