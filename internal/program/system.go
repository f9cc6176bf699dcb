package program

var systemTools = []Spec{}
