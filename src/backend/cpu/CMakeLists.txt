berth_objects(berth-cpu .)
