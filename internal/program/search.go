package program

var searchTools = []Spec{}
