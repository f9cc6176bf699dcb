package program

var jvmTools = []Spec{}
