package program

var nodeTools = []Spec{}
