package program

var taskRunners = []Spec{}
