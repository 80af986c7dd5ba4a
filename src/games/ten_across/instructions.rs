//! Ten Across as a player is told it.

use super::Rules;

pub fn paragraphs(rules: Rules) -> Vec<&'static str> {
    let goal = if rules.whole_runs {
        "Put each suit in order, from the king down to the ace. Such a run leaves the top of its pile for a \
         foundation, and stays there. Four runs win."
    } else {
        "Build the four foundations up in suit, from ace to king, with the top cards of the piles and the \
         cards in the cells. A foundation's top card may come back."
    };
    let moves = "A face-up card moves, with everything on it, onto the next higher card of its suit, if that is \
                 on top of another pile. Only a king moves to an empty pile. A cell's card moves in the same ways.";
    let cells = if rules.refill_cells {
        "A pile's top card may go to an empty cell."
    } else {
        "A cell that has been emptied stays empty."
    };
    let face_down = rules.face_down.then_some("A face-down card turns up when it is uncovered.");
    let notation = "Moves are written from>to. The piles are t0 to t9, the cells c0 and c1, and f:S is the \
                    spades' foundation. t3:2>t7 moves two cards from pile 3 to pile 7.";
    [goal, moves, cells].into_iter().chain(face_down).chain([notation]).collect()
}
