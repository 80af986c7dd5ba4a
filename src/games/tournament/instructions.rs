//! Tournament as a player is told it.

use super::Rules;

pub fn paragraphs(rules: Rules) -> Vec<&'static str> {
    let goal = "Build all 104 cards. Each suit has a foundation that goes up from the ace and one that goes down \
                from the king. While the two hold 13 cards between them, top cards may pass from one to the other.";
    let moves = "A pile's top card may be built, or go to an empty reserve. A reserve's card may only be built. \
                 A pile that empties takes four cards from the stock.";
    let deals = if rules.gather {
        "A deal puts four cards on each pile. With the stock empty, a redeal gathers the piles without \
         shuffling and deals again. There are two redeals."
    } else {
        "A redeal puts four cards from the stock on each pile. There are two, and the rest of the stock \
         only refills piles."
    };
    let wait = match (rules.deal_any_time, rules.fill_before_deal) {
        (true, _) => "You may deal at any time.",
        (false, false) => "You may deal only when no card can be built.",
        (false, true) => "You may deal only when no card can be built or go to a reserve.",
    };
    let notation = "Moves are written from>to, such as t2>r0. The piles are t0 to t5 and the reserves r0 to r7. \
                    fa:S is the spades' ace foundation, and fk:S their king foundation.";
    vec![goal, moves, deals, wait, notation]
}
