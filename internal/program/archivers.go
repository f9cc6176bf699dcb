package program

var archivers = []Spec{}
