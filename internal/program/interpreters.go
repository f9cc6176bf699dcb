package program

var interpreters = []Spec{}
