package program

var networkTools = []Spec{}
