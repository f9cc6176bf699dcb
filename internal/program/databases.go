package program

var databaseTools = []Spec{}
