package program

var fileTools = []Spec{}
