package program

var textLanguages = []Spec{}
