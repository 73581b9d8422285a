package web

func showReplay(v *visit, d draft) error { return v.show(replayPage(v, d)) }
